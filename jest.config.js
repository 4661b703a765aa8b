const { availableParallelism } = require('node:os');

/** Packages that ship only as ES modules, which Jest must compile. */
const ESM_ONLY = ['jose', 'marked', 'nodemailer', 'oauth4webapi', 'openid-client', 'smtp-server'];

const common = {
  roots: ['<rootDir>/test'],
  transform: {
    '\\.(ts|m?js)$': ['@swc/jest', { jsc: { parser: { syntax: 'typescript' }, target: 'es2022' } }],
  },
  transformIgnorePatterns: [`/node_modules/(?!(${ESM_ONLY.join('|')})/)`],
  // Lazy imports name the compiled file, as Node requires.
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
};

/** Jest runs each of these once, however many projects name it, and not at all for the unit tests alone. */
const withServer = {
  ...common,
  runtime: '<rootDir>/test/support/runtime.js',
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  globalTeardown: '<rootDir>/test/support/global-teardown.ts',
};

module.exports = {
  projects: [
    { ...common, displayName: 'unit', testMatch: ['**/*.unit.test.ts'] },
    { ...withServer, displayName: 'integration', testMatch: ['**/*.test.ts', '!**/*.{unit,system,release}.test.ts'] },
    { ...withServer, displayName: 'system', testMatch: ['**/*.system.test.ts'] },
    // `npm run test:release` installs what these need, and names the folder.
    ...(process.env.PARLEY_TEST_TOOLS
      ? [{ ...withServer, displayName: 'release', testMatch: ['**/*.release.test.ts'] }]
      : []),
  ],
  testTimeout: 90_000,
  testSequencer: '<rootDir>/test/support/sequencer.js',
  // A worker keeps part of each file's memory, and a large heap pauses it for seconds. Past this, Jest replaces it.
  workerIdleMemoryLimit: '600MB',
  // Many tests wait for real timers, so the cores have time for more files than their number.
  maxWorkers: Math.min(availableParallelism() + 1, 6),
};
