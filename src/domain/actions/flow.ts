import { KEEP_CLAIM_EVERY_S, releaseTasks } from '../shared/claims';
import type { Command } from '../shared/commands';
import type { Flow, Origin } from '../shared/flow';
import { parse } from '../shared/shape';
import { oneLine } from '../shared/text';
import { after, timestamp } from '../shared/time';
import { actionCommands, createActionBody, termsOf } from './bodies';
import { decide, nextAlarm } from './decide';
import { reconcileKey } from './execution';
import { explain } from './explain';
import { grantTasks } from './granting';
import { readStartSettings } from './histories-0.2';
import { followTask } from './later';
import { chargeTasks, chargingOf, spending } from './limits';
import { asProposed, openGranted } from './proposal';
import { ACTION_STATUSES, hasOutcome, interrupted, isInDoubt, type StoredCommand } from './resource';
import { DEFAULT_SETTINGS, hookCall, type ActionState, type ActionTypes, type Phase } from './state';
import { expiresAt } from './waiting';
import type { ActionTask } from './work';

function open(body: unknown, origin: Origin): ActionState {
  const { id, workflowId, firstRunId, createdAt, startedAt = createdAt, claim, settings } = origin;
  const request = parse(createActionBody, body);
  const { session_id, code, customer, metadata = null, executor, turn_id } = request;
  const { promised, limits, proposer, grantedAs, repeats = null, ...known } = readStartSettings(settings);
  const created_at = timestamp(createdAt);
  const state: ActionState = {
    resource: {
      id,
      status: 'preparing',
      workflow_id: workflowId,
      created_at,
      session_id,
      code,
      arguments: request.arguments,
      customer,
      proposed_arguments: request.arguments,
      metadata,
      prompt: null,
      expires_at: null,
      retry_until: null,
      message: null,
      data: null,
      idempotency_key: firstRunId,
      attempts: 0,
      timeline: [{ at: created_at, event: 'preparing' }],
      approval: null,
      repeats,
      ...(turn_id !== undefined && { turn_id }),
      over_limit: [],
      ...(executor && { executor, proposed_approval: request.approval ?? null, runner: null, lease_expires_at: null }),
      ...(request.remember && { proposed_remember: true }),
      ...(request.covered_by && { proposed_covered_by: request.covered_by }),
    },
    phase: { name: 'preparing' },
    createdAt,
    // The API's settings are used until the preview brings the worker's, which has the hooks.
    settings: { ...DEFAULT_SETTINGS, ...known },
    promised,
    limits,
    binding: null,
    confirmedBy: null,
    confirmation: null,
    authorizations: 0,
    consentAt: createdAt,
    attemptsLeft: 0,
    attempt: { startedAt: 0, deadline: 0 },
    claim,
    ...(request.suspend && { suspends: turn_id }),
    ...(executor && { caller: termsOf(request), proposer }),
  };
  return executor && proposer && grantedAs !== undefined ? openGranted(state, grantedAs, startedAt) : state;
}

function checkTask(state: ActionState, phase: Extract<Phase, { name: 'authorizing' }>): ActionTask {
  const { check, command } = phase;
  const confirmation = phase.decision === 'amend' ? null : (phase.command.body.metadata ?? null);
  const call = { ...hookCall(state), confirmedBy: command.body.by, confirmation };
  const task = { key: `authorize-${state.authorizations}`, call, timeoutS: state.settings.timeoutS };
  if (!check) return { ...task, kind: 'authorize' };
  if (phase.decision === 'amend')
    return {
      ...task,
      kind: 'review',
      check,
      amended: phase.command.body.arguments,
      promised: state.promised,
      charging: chargingOf(state),
    };
  return { ...task, kind: 'check_person', check };
}

function phaseTasks(state: ActionState): ActionTask[] {
  const { phase, resource, settings, claim, promised, caller } = state;
  const { timeoutS } = settings;
  const call = hookCall(state);
  switch (phase.name) {
    case 'preparing': {
      const proposal = { ...call, ...(caller && { caller }) };
      const [admitted, charging] = [claim !== undefined, chargingOf(state)];
      return [{ key: 'prepare', kind: 'prepare', call: proposal, timeoutS, admitted, promised, charging }];
    }
    case 'waiting':
      return grantTasks(state);
    case 'authorizing':
      return [checkTask(state, phase)];
    case 'held': {
      // A session's cancel leaves an action alone once it has begun.
      const sessionId = resource.attempts === 0 ? resource.session_id : undefined;
      return [{ key: `resume-${state.holds}`, kind: 'await_resume', code: resource.code, by: phase.by, sessionId }];
    }
    case 'attempting': {
      const { prompt, approval } = resource;
      const execution = { call, deadline: state.attempt.deadline, prompt, settings, ...(approval && { approval }) };
      return [{ key: `execute-${call.attempt}`, kind: 'execute', execution }];
    }
    case 'reconciling':
      return phase.asking ? [{ key: reconcileKey(state, phase), kind: 'reconcile', call, timeoutS }] : [];
    case 'following':
      return [followTask(state, call)];
    case 'ended':
      // An action whose outcome was unknown when an operator cancelled it keeps its claim, so that no twin can start.
      return isInDoubt(resource) ? [] : releaseTasks(claim, state.amendedClaims, spending(state));
    default:
      return [];
  }
}

function mayStayOpenLong(state: ActionState): boolean {
  const isFar = (time: number): boolean => time > after(state.createdAt, KEEP_CLAIM_EVERY_S);
  const { phase } = state;
  if (phase.name === 'waiting' || phase.name === 'authorizing') return isFar(expiresAt(state));
  if (phase.name === 'resting' || phase.name === 'approved' || phase.name === 'leased') return isFar(phase.until);
  return ['held', 'reconciling', 'unknown', 'submitted', 'following'].includes(phase.name);
}

/** A claim that an operator has ended still counts, but only until Temporal forgets it. */
function claimTasks(state: ActionState): ActionTask[] {
  const { claim, amendedClaims: others = [], resource } = state;
  if (claim === undefined || !mayStayOpenLong(state)) return [];
  return [{ key: `keep-claims-${others.length}`, kind: 'keep_claim', claim, others, sessionId: resource.session_id }];
}

function toStoredCommand({ name, body, at }: Command): StoredCommand {
  return { command: name, by: (body as { by?: string }).by ?? null, at: timestamp(at) };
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
  tasks: (state) => [...phaseTasks(state), ...claimTasks(state), ...chargeTasks(state)],
  // After a Reset, the old signals come before the preview that they followed.
  holds: ({ phase, reset }) => phase.name === 'authorizing' || (phase.name === 'preparing' && reset !== undefined),
  // A vote that is denied now may count once its stage has opened.
  judgesRepeats: ({ policy }) => policy !== undefined,
  epoch: ({ reset }) => reset?.at,
  finished: (state) => state.phase.name === 'ended' && phaseTasks(state).length === 0,
  view: ({ resource }) => resource,
  skipped: asProposed,
  withUnjudged: (resource, commands) => {
    const processing = commands
      .filter(({ name }) => name !== 'suspend' && name !== 'forget_turns')
      .map(toStoredCommand);
    return processing.length > 0 ? { ...resource, processing } : resource;
  },
  summarise: ({ session_id, code, prompt, paused }) => ({
    session_id,
    code,
    text: oneLine(prompt ?? code),
    ...(paused && { paused }),
  }),
  explain,
  settled: hasOutcome,
  interrupted,
};
