// Runs just the tests that an earlier `jest --json --outputFile FILE` skipped, and fails if one is skipped again:
//   node scripts/test-skipped.mjs FILE
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fail, runNode } from './prepare.mjs';

const results = process.argv[2];

function testsThatAre(wanted) {
  return JSON.parse(readFileSync(results, 'utf8')).testResults.flatMap(({ name: file, assertionResults }) =>
    assertionResults.filter(({ status }) => status === wanted).map(({ fullName }) => ({ file, fullName })),
  );
}

const skipped = testsThatAre('pending');
const names = skipped.map(({ fullName }) => fullName.replace(/[^\w\s]/g, '\\$&'));
const files = new Set(skipped.map(({ file }) => file));
const jest = createRequire(import.meta.url).resolve('jest/bin/jest');
runNode(jest, '--ci', '--json', '--outputFile', results, '-t', `^(${names.join('|')})$`, '--runTestsByPath', ...files);

const passed = new Set(testsThatAre('passed').map((test) => JSON.stringify(test)));
const left = skipped.filter((test) => !passed.has(JSON.stringify(test)));
if (left.length > 0) fail(`These never ran:\n${left.map(({ file, fullName }) => `${file}: ${fullName}`).join('\n')}`);
