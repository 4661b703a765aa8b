// `npm test`: Jest, with whatever arguments follow `--`.
import { prepare } from './prepare.mjs';

prepare();
await import('jest/bin/jest');
