// `npm test`: Jest, with whatever arguments follow `--`. The slower system tests run only when they are asked for.
import { prepare } from './prepare.mjs';

prepare();
if (!process.argv.some((argument) => /^(test\/|--selectProjects|--config)/.test(argument))) {
  process.argv.push('--ignoreProjects', 'system');
}
await import('jest/bin/jest');
