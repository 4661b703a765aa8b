import { accept, refuse, type Command } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Step } from '../shared/flow';
import { after, timestamp } from '../shared/time';
import type { BeginAction, ReportAction, ResolveAction } from './bodies';
import { hold } from './holding';
import { heedEarlyRefusal, submit, withoutRef, withRef } from './later';
import type { Action } from './resource';
import { end, enter, update, type ActionState, type Details } from './state';

/*
 * An action that its caller executes. Once `approved`, it grants the right to run to the first runner that asks, and to
 * no other. That runner holds a lease, and reports the outcome. If the lease runs out, the outcome is unknown, and only
 * the runner's late report or a `resolve` settles it. A second runner is possible only after "not applied" and a retry.
 */

const DEFAULT_LEASE_S = 30;
/** A runner that has had no answer for this long has probably gone. To begin for it would only put the action in doubt. */
const PATIENCE_S = { begin: 60, create: 10 };

const RESET_CAUSE = 'The workflow was reset before any runner began, and a run made by a Reset lets none begin.';

const ALREADY_CLAIMED: Refusal = {
  code: 'already_claimed',
  message: 'Another runner has begun this action. Do not run it: wait for its outcome.',
};

const HELD = notActive('A pause holds this action. Do not run it: wait until `paused` is false, and begin then.');

/** A reset run grants nothing, since a later Reset would look for runners only in the original run. */
export function awaitRunner(state: ActionState, now: number, details?: Details): ActionState {
  if (state.reset) return end(state, 'failed', now, { details: { ...details, cause: RESET_CAUSE } });
  if (state.pause) return hold(state, state.pause, now, details);
  const until = after(now, state.settings.confirmTtlS);
  const next = update(state, { expires_at: timestamp(until) });
  return enter(next, 'approved', { name: 'approved', until }, now, { details });
}

function lease(state: ActionState, { lease_s = DEFAULT_LEASE_S }: BeginAction, now: number): ActionState {
  return enter(state, 'executing', { name: 'leased', until: after(now, lease_s) }, now);
}

function grant(state: ActionState, request: BeginAction, now: number): ActionState {
  const { runner } = request;
  const begun = update(withoutRef(state), { runner, attempts: state.resource.attempts + 1 });
  const runners = [...(state.runners ?? []), runner];
  return lease({ ...begun, runners, attempt: { startedAt: now, deadline: now } }, request, now);
}

/** The runner that came with the proposal begins at once if nobody had to be asked. */
export function beginForProposer(state: ActionState, now: number): ActionState {
  const { phase, proposer, createdAt } = state;
  const stillWaits = proposer && now <= after(createdAt, PATIENCE_S.create);
  return phase.name === 'approved' && stillWaits ? grant(state, proposer, now) : state;
}

/** Why `runner` does not hold the right to run, if it does not. */
export function whyNotRunning({ status, runner: holder }: Action, runner: string): Refusal | undefined {
  const isFree = status === 'approved' || !holder;
  if (!isFree && holder !== runner) return ALREADY_CLAIMED;
  return status === 'executing' ? undefined : notActive(`This action is ${status}, so it may not be run.`);
}

export function begin(state: ActionState, command: Command<'begin', BeginAction>, now: number): Step<ActionState> {
  const { phase, resource, runners = [] } = state;
  const { body, at } = command;
  const refused = (refusal: Refusal): Step<ActionState> => ({ state, verdicts: [refuse(command, refusal)] });
  if (!state.caller) return refused(notActive('Parley executes this action itself, so no runner may begin it.'));
  if (phase.name === 'held') {
    return state.pause || at > phase.until ? refused(HELD) : begin(awaitRunner(state, now), command, now);
  }
  if (phase.name !== 'approved') {
    const refusal = whyNotRunning(resource, body.runner);
    return refusal ? refused(refusal) : { state: lease(state, body, now), verdicts: [accept(command)] };
  }
  if (runners.includes(body.runner)) return refused(notActive('This runner has had its try. Begin under a new name.'));
  if (at > phase.until) return refused(notActive('Nobody began this action in time, and it has expired.'));
  if (now > after(at, PATIENCE_S.begin)) return refused(notActive('No worker took this up in time. Send it again.'));
  return { state: grant(state, body, now), verdicts: [accept(command)] };
}

export function lapse(state: ActionState, now: number): ActionState {
  const details = { cause: "The runner's lease ran out before it reported." };
  return (
    heedEarlyRefusal(state, undefined, now) ?? enter(state, 'unknown_outcome', { name: 'unknown' }, now, { details })
  );
}

function afterReport(state: ActionState, body: ReportAction, now: number): ActionState {
  const { outcome, message, data, ref } = body;
  // The runner's word outweighs a `resolve` that said "not applied".
  if (outcome === 'succeeded' || outcome === 'errored')
    return end(withRef(state, ref), outcome, now, { message, data });
  if (outcome === 'pending') return submit(state, body, now);
  const { name } = state.phase;
  if (name !== 'leased' && name !== 'unknown' && name !== 'submitted') return state;
  if (outcome === 'refused') return end(state, outcome, now, { message, data });
  const details = { cause: 'The runner could not tell whether it took effect.' };
  return (
    heedEarlyRefusal(state, ref, now) ??
    enter(withRef(state, ref), outcome, { name: 'unknown' }, now, { message, details })
  );
}

/** True if an action that has ended says what its runner reports. A provider may settle it before the runner says `pending`. */
export function agreesWith({ status }: Action, { outcome }: ReportAction): boolean {
  return outcome === 'pending' ? ['succeeded', 'refused', 'errored'].includes(status) : status === outcome;
}

/** Why `runner` has nothing to report, if it has not. */
export function whyNotReporter({ status, runner: holder }: Action, runner: string): Refusal | undefined {
  if (!holder) return notActive(`This action is ${status}, and no runner has begun it.`);
  return holder === runner ? undefined : ALREADY_CLAIMED;
}

export function report(state: ActionState, command: Command<'report', ReportAction>, now: number): Step<ActionState> {
  const { phase, resource } = state;
  const hasEnded = phase.name === 'ended';
  const contradicts = hasEnded && !agreesWith(resource, command.body);
  const refusal =
    whyNotReporter(resource, command.body.runner) ??
    (contradicts ? notActive(`This action has ended as ${resource.status}.`) : undefined);
  if (refusal) return { state, verdicts: [refuse(command, refusal)] };
  return { state: hasEnded ? state : afterReport(state, command.body, now), verdicts: [accept(command)] };
}

/** An agent speaks as the host of what it runs itself. A secret runner, such as a gateway, runs what the agent cannot. */
export function whyNotAgentsToResolve(
  { executor, runner, limited }: Action,
  { outcome }: ResolveAction,
): string | undefined {
  if (!executor) return 'The role "agent" may resolve only an action that its caller executes.';
  const freesCharge = limited && (outcome === 'not_applied' || outcome === 'refused');
  return freesCharge && (!runner || runner.startsWith('sha256:'))
    ? 'This action counts against a limit, and the agent did not run it. Only the role "service" may say that it had no effect.'
    : undefined;
}
