const { createRequire } = require('node:module');
const { default: Runtime } = require('jest-runtime');

/** Large packages that most test files need. Node loads them once for each Jest worker, outside the files' sandboxes. */
const LOADED_ONCE = /^(@temporalio|@fastify|fastify|kysely|zod|ajv|ajv-formats|pg|libsql|pino|playwright-core)($|\/)/;

/** Jest's module loader, for the tests that run a whole Parley. */
module.exports = class extends Runtime {
  constructor(config, environment, ...rest) {
    super(config, environment, ...rest);
    // What those packages throw must be an `Error` inside the sandbox too.
    Object.assign(environment.global, { Error, TypeError, RangeError, SyntaxError });
  }

  requireModuleOrMock(from, name) {
    // `oidc-provider` takes no object that was made in a sandbox, so the file that configures it stays outside too.
    return LOADED_ONCE.test(name) || name.endsWith('/oidc-provider.mjs')
      ? createRequire(from)(name)
      : super.requireModuleOrMock(from, name);
  }

  /**
   * Jest refuses a lazy import between tests, and takes the end of any concurrent test for the end of all. Parley loads
   * each feature's packages on first use, so a test would fail according to which other test had finished before it.
   */
  leaveTestCode() {}
};
