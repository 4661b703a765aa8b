import { withAddedFields } from '../approvals/histories-0.1';
import { readListedReply } from '../replies';
import { accept } from '../shared/commands';
import type { Flow, Input, Step } from '../shared/flow';
import { isRecord, type Json } from '../shared/json';
import { object, oneOf } from '../shared/shape';
import type { actionCommands } from './bodies';
import { NEUTRAL_MESSAGES } from './resource';
import { update, type ActionState, type ActionTypes } from './state';
import { DEFAULT_HAND_BACK_S, type AttemptOutcome, type StartSettings } from './work';

/* What it takes to read and replay the actions that 0.1.0 and 0.2.0 stored. */

/** The fields of commands that a 0.1.0 worker refused. */
const ADDED_FIELDS = {
  confirm: ['operator', 'channel', 'revision', 'text'],
  decline: ['operator', 'channel', 'revision', 'text', 'reason'],
  reply: ['operator', 'channel', 'revision'],
  cancel: ['by', 'operator', 'reason', 'attempt'],
  cancel_unconfirmed: ['by', 'operator', 'reason'],
  retry: ['by', 'operator', 'attempt'],
  resolve: ['operator', 'attempt'],
};

/** How a 0.1.0 worker failed an activity that a 0.2.0 worker had scheduled. */
export const LACKED_ACTIVITY = 'NotFoundError';

/** A 0.1.0 worker that lacked an action gave only this cause, which a 0.2.0 worker took for a hand-back. */
export function readAttempt(stored: AttemptOutcome): AttemptOutcome {
  const lacked = stored.outcome === 'unreached' && stored.cause === 'This worker lacks the action';
  return lacked ? { handBackForS: DEFAULT_HAND_BACK_S, ...stored } : stored;
}

/** 0.2.0 stored the settings of an action with a policy under `withPolicy`. */
export function readStartSettings(stored: Json | undefined): Partial<StartSettings> {
  const settings = (stored ?? {}) as Partial<StartSettings> & { withPolicy?: StartSettings };
  return settings.withPolicy ?? settings;
}

/** `resolve`, except that while `replays02` says so, it refuses a signal that 0.2.0 found malformed. */
export function withResolveOf02(
  resolve: typeof actionCommands.resolve,
  replays02: () => boolean,
): typeof actionCommands.resolve {
  const read: typeof resolve.read = (value, path, issues) => {
    const { ref, outcome } = isRecord(value) ? value : {};
    const isNew = ref !== undefined || outcome === 'refused' || outcome === 'errored';
    if (isNew && replays02()) object({ outcome: oneOf('applied', 'not_applied') }).read({ ref, outcome }, path, issues);
    return resolve.read(value, path, issues);
  };
  return { ...resolve, read };
}

/** Set while the latest decision was one of 0.1.0. */
type ReplayedState = ActionState & { decidedBy01?: boolean };

/** Leaves out what 0.1.0 did not read: a policy, the API's word on a hook, a hand-back, and why a check failed. */
function asGivenTo01(state: ActionState, input: Input<ActionTypes>): [ActionState, Input<ActionTypes>] {
  if (input.kind === 'prepared' && input.outcome === 'ready' && state.phase.name === 'preparing') {
    return [
      { ...state, settings: { ...state.settings, authorizes: false } },
      { ...input, policy: undefined },
    ];
  }
  if (input.kind === 'attempted' && input.outcome !== 'held') return [state, { ...input, handBackForS: undefined }];
  if (input.kind === 'authorized' && input.outcome === 'failed') return [state, { ...input, message: undefined }];
  return [state, input];
}

/** Leaves out what 0.1.0 did not record. */
function asKeptBy01(before: ActionState, { phase, resource, ...rest }: ActionState): ActionState {
  const { custom_authorization: _unrecorded, ...recorded } = resource;
  const timeline = resource.timeline.map(({ at, event, by }) => ({ at, event, ...(by !== undefined && { by }) }));
  const wasGivenUp = resource.status === 'failed' && resource.timeline.at(-1)?.via === 'cancel';
  return update(
    { ...rest, resource: recorded, phase: phase.name === 'authorizing' ? { ...phase, check: undefined } : phase },
    {
      timeline,
      proposed_arguments: before.resource.proposed_arguments,
      retry_until: null,
      message: wasGivenUp ? NEUTRAL_MESSAGES.failed : resource.message,
    },
  );
}

/** `flow`, except that it decides as 0.1.0 did while `replays01` says so. An open action then follows today's rules. */
export function withHistoriesOf01(flow: Flow<ActionTypes>, replays01: () => boolean): Flow<ActionTypes> {
  const commands = withAddedFields(flow.commands, ADDED_FIELDS, replays01);
  // 0.1.0 ignored this signal altogether.
  Object.defineProperty(commands, 'amend', { get: () => (replays01() ? undefined : flow.commands.amend) });

  function decide(before: ActionState, input: Input<ActionTypes>, now: number): Step<ActionState> {
    const state: ReplayedState = { ...before, decidedBy01: replays01() };
    if (!state.decidedBy01) return flow.decide(state, input, now);
    const isReply = input.kind === 'command' && input.name === 'reply';
    const step =
      isReply && readListedReply(input.body.text, state.settings) === 'unclear'
        ? { state, verdicts: [accept(input, { decision: 'unclear' })] }
        : flow.decide(...asGivenTo01(state, input), now);
    return { ...step, state: asKeptBy01(state, step.state) };
  }

  const tasks = (state: ReplayedState): ActionTypes['task'][] =>
    flow.tasks(state).filter(({ kind }) => !(state.decidedBy01 && kind === 'keep_claim'));
  return { ...flow, commands, decide, tasks };
}
