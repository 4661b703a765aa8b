import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import type { hooksOf } from '../activities/actions/hooks';
import type { startServices } from './services';

interface Modules {
  'activities/actions/hooks': { hooksOf: typeof hooksOf };
  'testing/services': { startServices: typeof startServices };
}

/**
 * Loads a part of Parley through Node itself. Jest's own loader refuses `import()` and ES modules, which Parley needs,
 * and would let a test's mocks and fake timers reach into the worker.
 */
export function load<Name extends keyof Modules>(name: Name): Modules[Name] {
  const nodeProcess = runInThisContext('process') as NodeJS.Process;
  const nodeRequire = nodeProcess.getBuiltinModule('node:module').createRequire(__filename);
  return nodeRequire(join(__dirname, '../../dist', name)) as Modules[Name];
}
