import { actionFlow } from '../../src/domain/actions/flow';
import { withHistoriesOf01 } from '../../src/domain/actions/histories-0.2';
import { DEFAULT_SETTINGS } from '../../src/domain/actions/state';
import { command, opened } from './simulation';

test("an action is decided as 0.1.0 did while that is replayed, and by today's rules from then on", () => {
  let replays = true;
  const flow = withHistoriesOf01(actionFlow, () => replays);
  const settings = { ...DEFAULT_SETTINGS, confirmTtlS: 90 * 86_400 };
  const prepared = { kind: 'prepared', outcome: 'ready', prompt: 'Sure?', binding: null, settings, policy: [] };
  const { state } = flow.decide(opened(), prepared, 1);
  expect([state.resource.status, state.resource.approval, flow.tasks(state)]).toEqual([
    'awaiting_confirmation',
    null,
    [],
  ]);

  const reply = command('reply', { by: 'c', text: 'Yes please' }, 2, 'reply');
  const cancel = command('cancel', { by: 'c' }, 2, 'cancel');
  expect(flow.decide(state, reply, 2).state.resource.status).toBe('awaiting_confirmation');
  expect(flow.decide(state, cancel, 2).state.resource.timeline.at(-1)).toMatchObject({ event: 'cancelled', by: 'c' });
  expect(flow.commands.amend).toBeUndefined();

  replays = false;
  expect(flow.decide(state, reply, 2).state.resource.status).toBe('executing');
  expect(flow.tasks(flow.decide(state, { kind: 'worker_checked' }, 2).state)).toMatchObject([{ kind: 'keep_claim' }]);
  expect(flow.commands.amend).toBeDefined();
});
