import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const DOMAIN = join(__dirname, '../../src/domain');

/** The paths to what would change with use, or would throw once it is frozen. */
function statefulIn(value, path, seen = new Set()) {
  if (typeof value !== 'object' || value === null || seen.has(value)) return [];
  seen.add(value);
  if (value instanceof RegExp) return value.global || value.sticky ? [path] : [];
  if ([Map, Set, WeakMap, WeakSet].some((kind) => value instanceof kind)) return [path];
  return Object.entries(value).flatMap(([key, each]) => statefulIn(each, `${path}.${key}`, seen));
}

test('no rule exports anything that workflows could not share', () => {
  const files = readdirSync(DOMAIN, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  expect(files.flatMap((name) => statefulIn(jest.requireActual(join(DOMAIN, name)), name))).toEqual([]);
  expect(statefulIn({ words: [/a/, /b/g] }, 'probe')).toEqual(['probe.words.1']);
});
