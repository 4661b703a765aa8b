const { default: Runtime } = require('jest-runtime');

/**
 * Jest refuses a lazy import between tests, and takes the end of any concurrent test for the end of all. Parley loads
 * each feature's packages on first use, so a test would fail according to which other test had finished before it.
 */
module.exports = class extends Runtime {
  leaveTestCode() {}
};
