// `npm test`: Jest, with whatever arguments follow `--`. The slower system tests run only when they are asked for.
import { prepare } from './prepare.mjs';

prepare();
const { buildArgv } = await import('jest');
const { _: names, testPathPatterns, selectProjects, config } = await buildArgv(process.argv.slice(2));
if (names.length === 0 && !testPathPatterns && !selectProjects && !config)
  process.argv.push('--ignoreProjects', 'system');
await import('jest/bin/jest');
