import { releaseTasks } from '../shared/claims';
import type { Flow, Origin } from '../shared/flow';
import { parse } from '../shared/shape';
import { oneLine } from '../shared/text';
import { timestamp } from '../shared/time';
import { actionCommands, createActionBody } from './bodies';
import { decide, nextAlarm } from './decide';
import { askKey } from './execution';
import { explain } from './explain';
import { ACTION_STATUSES, hasOutcome, interrupted, isInDoubt } from './resource';
import { DEFAULT_SETTINGS, hookCall, type ActionState, type ActionTypes } from './state';
import type { ActionSettings, ActionTask } from './work';

function open(body: unknown, { id, workflowId, firstRunId, createdAt, claim, settings }: Origin): ActionState {
  const { metadata = null, ...request } = parse(createActionBody, body);
  const created_at = timestamp(createdAt);
  return {
    resource: {
      id,
      status: 'preparing',
      workflow_id: workflowId,
      created_at,
      ...request,
      metadata,
      prompt: null,
      expires_at: null,
      message: null,
      data: null,
      idempotency_key: firstRunId,
      attempts: 0,
      timeline: [{ at: created_at, event: 'preparing' }],
    },
    phase: { name: 'preparing' },
    createdAt,
    // They serve until the preview brings the worker's own, since the worker has the hooks.
    settings: { ...DEFAULT_SETTINGS, ...(settings as Partial<ActionSettings> | undefined) },
    binding: null,
    confirmedBy: null,
    confirmation: null,
    authorizations: 0,
    consentAt: createdAt,
    attemptsLeft: 0,
    attempt: { startedAt: 0, deadline: 0 },
    claim,
  };
}

function tasks(state: ActionState): ActionTask[] {
  const { phase, resource, settings, claim } = state;
  const { timeoutS } = settings;
  const call = hookCall(state);
  switch (phase.name) {
    case 'preparing':
      return [{ key: 'prepare', kind: 'prepare', call, timeoutS, admitted: claim !== undefined }];
    case 'authorizing': {
      const { body } = phase.command;
      const asking = { ...call, confirmedBy: body.by, confirmation: body.metadata ?? null };
      return [{ key: `authorize-${state.authorizations}`, kind: 'authorize', call: asking, timeoutS }];
    }
    case 'attempting': {
      const execution = { call, deadline: state.attempt.deadline, prompt: resource.prompt, settings };
      return [{ key: `execute-${call.attempt}`, kind: 'execute', execution }];
    }
    case 'reconciling':
      return phase.asking ? [{ key: askKey(state, phase), kind: 'reconcile', call, timeoutS }] : [];
    case 'ended':
      // An action that was cancelled in doubt goes on keeping its twins away.
      return isInDoubt(resource) ? [] : releaseTasks(claim);
    default:
      return [];
  }
}

export const actionFlow: Flow<ActionTypes> = {
  name: 'action',
  workflowType: 'parleyAction',
  prefix: 'act',
  statuses: ACTION_STATUSES,
  commands: actionCommands,
  open,
  decide,
  alarm: nextAlarm,
  tasks,
  // After a Reset, the old signals come before the preview that they followed.
  holds: ({ phase, reset }) => phase.name === 'authorizing' || (phase.name === 'preparing' && reset !== undefined),
  epoch: ({ reset }) => reset?.at,
  finished: (state) => state.phase.name === 'ended' && tasks(state).length === 0,
  view: ({ resource }) => resource,
  summarise: ({ session_id, code, prompt }) => ({ session_id, code, text: oneLine(prompt ?? code) }),
  explain,
  settled: hasOutcome,
  interrupted,
};
