import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Process, ROOT } from '../support/processes';

export const FENCED = /^```(\w*)\n([^]*?)^```$/gm;

/** `npm run test:release` names the last release's manual here, whose samples must still run. */
const MANUAL = process.env.PARLEY_TEST_MANUAL ?? ROOT;

export const isLastRelease = MANUAL !== ROOT;

/** The steps of the changelog that the last release's samples need. */
const upgraded = (text) =>
  text.replace(/(curl .*\/sessions\/[\w-]+\/reply)/g, (curl, _, at) => `${curl} -H 'idempotency-key: message-${at}'`);

/** `docs/NAME.md` finds the page in whichever folder of the manual it stands. */
export function textOf(page) {
  const places = ['', 'guides/', 'reference/'].map((folder) => join(MANUAL, page.replace('docs/', `docs/${folder}`)));
  const text = readFileSync(places.find(existsSync) ?? places[0], 'utf8').replaceAll('\r\n', '\n');
  return isLastRelease ? upgraded(text) : text;
}

export const samplesOf = (page, language) =>
  [...textOf(page).matchAll(FENCED)].flatMap(([, tag, code]) => (tag === language ? [code] : []));

/** The one sample of a page that is in `language` and holds `words`. */
export function sample(page, language, words) {
  const found = samplesOf(page, language).filter((code) => code.includes(words));
  if (found.length !== 1) throw new Error(`${page} has ${found.length} ${language} samples with "${words}", not one.`);
  return found[0];
}

/** Runs a sample in a shell, with only its port changed to that of `desk`, and gives what it printed. */
export async function shell(desk, script, variables = {}) {
  const env = { ...variables, TEMPORAL_ADDRESS: desk.temporal, no_proxy: '*' };
  const cli = 'temporal() { "$TEMPORAL_CLI" "$@"; }';
  const addressed = script.replaceAll(':7470', `:${new URL(desk.url).port}`);
  // Bash reads the machine's rc files when its stdin is a socket, as a child's is here.
  const { code, stdout, stderr } = await new Process('bash', ['--norc', '-euc', `${cli}\n${addressed}`], { env })
    .exited;
  // An event stream has no end, so a sample has curl hang up on it.
  const expected = /--max-time.*\n$/.test(script) ? 28 : 0;
  expect({ code, stderr, stdout }).toEqual({
    code: expected,
    stderr: '',
    stdout: expect.not.stringContaining('about:blank'),
  });
  return stdout;
}
