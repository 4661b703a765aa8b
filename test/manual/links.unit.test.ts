import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import manifest from '../../package.json';
import { ROOT } from '../support/processes';
import { FENCED, textOf } from './pages';

const PAGES = [
  ...readdirSync(ROOT),
  ...readdirSync(join(ROOT, 'docs'), { recursive: true }).map((name) => `docs/${name}`),
  ...readdirSync(join(ROOT, 'examples')).map((name) => `examples/${name}/README.md`),
].filter((page) => page.endsWith('.md') && existsSync(join(ROOT, page)));

const proseOf = (page) => textOf(page).replace(FENCED, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

/** The links of a page that stay in the repository. */
const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)/g)].map(([link, path, anchor]) => ({
    link,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const broken = linksOf(page).filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

/** npm adds the last three to the manifest's list. What that leaves out is never committed, so nothing can link to it. */
const PACKED = [...manifest.files, 'README.md', 'LICENSE', 'package.json'];
const isPacked = (path) => PACKED.some((entry) => `${path}/`.startsWith(`${entry}/`));

test('every link works in the installed package too', () => {
  const lost = PAGES.flatMap((page) =>
    linksOf(page).flatMap(({ target }) => (isPacked(target) ? [] : [`${page} -> ${target}`])),
  );
  expect(lost).toEqual([]);
});

test('the README links to the index, and the index to every other page of the manual', () => {
  const INDEX = 'docs/README.md';
  expect(linksOf('README.md').map(({ target }) => target)).toContain(INDEX);
  const linked = [INDEX, ...linksOf(INDEX).map(({ target }) => target)];
  expect(PAGES.filter((page) => page.startsWith('docs/') && !linked.includes(page))).toEqual([]);
});
