// Runs the system tests, and the tests that an earlier `npm test -- --json --outputFile FILE` skipped. Fails if one is skipped now:
//   node scripts/test-rest.mjs FILE
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fail, runNode } from './prepare.mjs';

const results = process.argv[2];
const jest = createRequire(import.meta.url).resolve('jest/bin/jest');
const run = (...chosen) => runNode(jest, '--ci', '--json', '--outputFile', results, ...chosen);

function testsThatAre(wanted) {
  return JSON.parse(readFileSync(results, 'utf8')).testResults.flatMap(({ name: file, assertionResults }) =>
    assertionResults.filter(({ status }) => status === wanted).map(({ fullName }) => ({ file, fullName })),
  );
}

function requireNone(left) {
  if (left.length > 0) fail(`These never ran:\n${left.map(({ file, fullName }) => `${file}: ${fullName}`).join('\n')}`);
}

const skipped = testsThatAre('pending');
const names = skipped.map(({ fullName }) => fullName.replace(/[^\w\s]/g, '\\$&'));
run('-t', `^(${names.join('|')})$`, '--runTestsByPath', ...new Set(skipped.map(({ file }) => file)));
const passed = new Set(testsThatAre('passed').map((test) => JSON.stringify(test)));
requireNone(skipped.filter((test) => !passed.has(JSON.stringify(test))));

run('--selectProjects', 'system');
requireNone(testsThatAre('pending'));
