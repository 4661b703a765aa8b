import fc from 'fast-check';
import { AGENT_ERROR_KINDS, failed, readAgentReply } from '../../src/domain/subagents/agents';
import { subagentFlow as flow } from '../../src/domain/subagents/flow';
import { readResponse } from '../../src/domain/subagents/response';

const origin = { id: 'sub_1', workflowId: 'sub_1', firstRunId: 'r', createdAt: 0 };
const result = fc.constantFrom({ kind: 'text', text: 'Done' }, ...AGENT_ERROR_KINDS.map((kind) => failed(kind, 'No')));
const happening = fc.oneof({ weight: 8, arbitrary: result }, fc.constantFrom('cancel', 'interrupt'));

test('whatever happens, a run has one outcome, and one attempt unless its agent is retry-safe', () => {
  const property = fc.property(fc.boolean(), fc.array(happening, { minLength: 6 }), (retrySafe, happenings) => {
    let state = flow.open({ session_id: 's', agent: 'a', prompt: 'p' }, origin);
    const attempts = new Set();
    for (const what of happenings) {
      const [before, ended] = [flow.view(state), flow.finished(state)];
      for (const { key } of flow.tasks(state)) attempts.add(key);
      expect(flow.tasks(state).length + Number(Boolean(flow.alarm(state)))).toBe(ended ? 0 : 1);

      let input: object = flow.alarm(state) ? { kind: 'alarm' } : { kind: 'ran', result: what, retrySafe };
      if (what === 'interrupt') input = { kind: what };
      if (what === 'cancel') input = { kind: 'command', name: what, body: {}, id: 'c', at: 0 };
      const step = flow.decide(state, input as never, 0);
      state = step.state;

      if (ended) expect(flow.view(state)).toEqual(before);
      if (what === 'cancel') expect(step.verdicts.map(({ refusal }) => Boolean(refusal))).toEqual([ended]);
    }
    expect(flow.finished(state)).toBe(true);
    expect(attempts.size).toBeLessThanOrEqual(retrySafe ? 3 : 1);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a child's line counts only under the request's id, and gives text only if it has text", () => {
  const anything = fc.jsonValue({ maxDepth: 2 });
  const message = fc.record(
    {
      id: fc.constantFrom(1, 2, '1', null),
      result: fc.oneof(anything, fc.record({ text: fc.oneof(fc.string({ unit: 'binary' }), anything) })),
      error: fc.oneof(anything, fc.record({ code: anything, message: anything })),
    },
    { requiredKeys: [] },
  );
  const property = fc.property(message, (sent) => {
    const text = JSON.stringify({ jsonrpc: '2.0', ...sent });
    const read = readResponse({ kind: 'line', text });
    expect(read !== undefined).toBe(sent.id === 1);
    if (read?.kind === 'text') expect(sent.result).toMatchObject({ text: read.text });
    if (read?.kind === 'failed') expect(read.error.message).toMatch(/[^]/);
    expect(readResponse({ kind: 'line', text: text.slice(0, -1) })).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('callers see the message of an error that an agent returns, and none of its causes', () => {
  const error = new Error('The lookup failed', { cause: new Error('postgres://shop:secret@db') });
  expect(readAgentReply({ text: '', error })).toEqual({
    kind: 'failed',
    error: { kind: 'agent_error', message: `The "error" of the agent's reply tells of a failure: The lookup failed` },
    cause: 'The lookup failed: postgres://shop:secret@db',
  });
});
