import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const ROOT = join(__dirname, '../..');

/** Each source file with the source files that it imports, for their types or their values. */
function importGraph(folder) {
  const files = readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  return new Map(
    files.map((name) => {
      const file = join(ROOT, folder, name);
      const paths = [...readFileSync(file, 'utf8').matchAll(/^[^*\n]* from '(\.[^']*)';/gm)].map(([, path]) => path);
      const resolve = (path) =>
        ['.ts', '.tsx', '/index.ts']
          .map((end) => join(dirname(file), path.replace(/\.js$/, '')) + end)
          .find(existsSync);
      return [file, paths.flatMap((path) => resolve(path) ?? [])];
    }),
  );
}

function circlesIn(graph) {
  const [circles, done] = [[], new Set()];
  function visit(file, path) {
    if (path.includes(file)) return circles.push([...path.slice(path.indexOf(file)), file]);
    if (done.has(file)) return;
    for (const next of new Set(graph.get(file))) visit(next, [...path, file]);
    done.add(file);
  }
  for (const file of graph.keys()) visit(file, []);
  return circles;
}

test.each(['src', 'web/src'])('no file of %s imports in a circle', (folder) => {
  const graph = importGraph(folder);
  expect([...graph.values()].flat().length).toBeGreaterThan(graph.size);
  expect(circlesIn(graph).map((files) => files.map((file) => relative(ROOT, file)).join(' > '))).toEqual([]);
});

test('a circle is found', () => {
  const graph = new Map(Object.entries({ a: ['b'], b: ['c', 'd'], c: ['a'], d: [] }));
  expect(circlesIn(graph)).toEqual([['a', 'b', 'c', 'a']]);
});
