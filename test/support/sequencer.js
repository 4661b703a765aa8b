const { default: Sequencer } = require('@jest/test-sequencer');

const ORDER = ['integration', 'unit', 'system', 'release'];
const rankOf = (test) => ORDER.indexOf(test.context.config.displayName.name);

/**
 * Runs one project after another, and each in Jest's own order. A system test starts many processes, each in a session
 * of its own, and Linux shares the CPU out by session. An integration test beside it would run several times slower.
 */
module.exports = class extends Sequencer {
  async sort(tests) {
    return (await super.sort(tests)).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
};
