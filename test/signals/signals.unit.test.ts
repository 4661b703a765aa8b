import { actionFlow } from '../../src/domain/actions/flow';
import { clarificationFlow } from '../../src/domain/clarifications/flow';
import { roomFlow } from '../../src/domain/rooms/flow';
import { streamFlow } from '../../src/domain/streams/flow';
import { subagentFlow } from '../../src/domain/subagents/flow';
import * as signals from '../../src/workflows/signals';
import * as workflows from '../../src/workflows';

/** Each flow, with the commands that only Parley itself sends. */
const FLOWS = [
  ['clarificationSignals', clarificationFlow, ['forget_turns']],
  ['actionSignals', actionFlow, ['cancel_unconfirmed', 'forget_turns', 'late_result']],
  ['roomSignals', roomFlow, ['parleySettled']],
  ['streamSignals', streamFlow, ['detach', 'pause']],
  ['subagentSignals', subagentFlow, ['parleySettled']],
];

test.each(FLOWS)('%s has a definition for each public command of its flow', (group, flow, internal) => {
  const names = Object.keys(flow.commands).filter((name) => !internal.includes(name));
  expect(signals[group]).toEqual(Object.fromEntries(names.map((name) => [name, { type: 'signal', name }])));
});

test("the entry point that users re-export into their bundles holds nothing but Parley's workflows", () => {
  const others = Object.entries(workflows).filter(([name, value]) => !name.startsWith('parley') || value.name !== name);
  expect(others).toEqual([]);
});
