import { changeOpenStage, escalate, openStage, openStageOf } from '../approvals/stages';
import type { Command } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Alarm, Announcement, Step } from '../shared/flow';
import { after, timestamp } from '../shared/time';
import { isUnconfirmed, type Action } from './resource';
import { addToTimeline, end, update, type ActionState } from './state';

/* What time does to an action that waits for people: stages open, remind, escalate and expire. */

/** The times at which the open stage reminds, escalates and expires. What never comes is at `Infinity`. */
function scheduleOf({
  resource,
  policy,
  createdAt,
  settings,
}: ActionState): Record<'remind' | 'escalate' | 'expire', number> {
  const stage = resource.approval && openStageOf(resource.approval);
  const rule = resource.approval && policy?.[resource.approval.stage];
  if (!stage?.opened_at || !rule) {
    return { remind: Infinity, escalate: Infinity, expire: after(createdAt, settings.confirmTtlS) };
  }
  const openedAt = Date.parse(stage.opened_at);
  return {
    remind: after(openedAt, rule.remindAfterS[stage.reminders] ?? Infinity),
    escalate: stage.escalates_at && !stage.escalated ? Date.parse(stage.escalates_at) : Infinity,
    expire: after(openedAt, rule.timeoutS),
  };
}

export function expiresAt(state: ActionState): number {
  return scheduleOf(state).expire;
}

/** Refuses a confirm, a decline or a cancel once the action no longer awaits confirmation. */
export function whyDecided(action: Action): Refusal | undefined {
  return isUnconfirmed(action)
    ? undefined
    : notActive(`This action no longer awaits confirmation: it is ${action.status}.`);
}

/** Expiry itself is left to the alarm: a command received in time may still be behind this one in the queue. */
export function whyTooLate(state: ActionState, { at }: Command): Refusal | undefined {
  const expired = state.phase.name !== 'preparing' && at > expiresAt(state);
  return whyDecided(state.resource) ?? (expired ? notActive('This action has expired.') : undefined);
}

/** An event about the open stage. `count` tells it from the same stage's other events of this type. */
export function stageEvent(
  { resource, reset }: ActionState,
  name: string,
  count = 1,
  extra: object = {},
): Announcement {
  const key = [resource.approval?.revision, resource.approval?.stage, count, ...(reset ? [reset.at] : [])].join('_');
  return { type: `action.${name}`, key, data: { ...resource, ...extra } };
}

export function openNextStage(before: ActionState, stage: number, at: number): Step<ActionState> {
  const { approval, customer } = before.resource;
  const rule = before.policy?.[stage];
  if (!approval || !rule) return { state: before };
  const state = update(before, {
    approval: openStage(approval, stage, rule, customer.id, at),
    expires_at: timestamp(after(at, rule.timeoutS)),
  });
  return { state, events: [stageEvent(state, 'stage_opened', 1, { stage })] };
}

/** Escalates the open stage if that was due by `time`. */
export function escalateIfDue(before: ActionState, time: number, now: number): Step<ActionState> {
  const { approval, customer } = before.resource;
  const schedule = scheduleOf(before);
  if (!approval || time < schedule.escalate || schedule.escalate >= schedule.expire) return { state: before };
  const escalated = update(before, { approval: escalate(approval, customer.id) });
  const state = addToTimeline(escalated, 'escalated', now, { stage: approval.stage });
  return { state, events: [stageEvent(state, 'escalated')] };
}

export function waitingAlarm(state: ActionState): Alarm {
  const schedule = scheduleOf(state);
  const at = Math.min(schedule.expire, schedule.escalate, schedule.remind);
  if (at === schedule.expire) return { at, label: 'Expire unless confirmed' };
  return { at, label: at === schedule.escalate ? 'Escalate' : 'Remind' };
}

export function onWaitingAlarm(before: ActionState, now: number): Step<ActionState> {
  const { approval } = before.resource;
  const schedule = scheduleOf(before);
  if (!approval || now >= schedule.expire) return { state: end(before, 'expired', now) };
  if (schedule.escalate <= schedule.remind) return escalateIfDue(before, now, now);
  const reminder = (openStageOf(approval)?.reminders ?? 0) + 1;
  const state = update(before, { approval: changeOpenStage(approval, { reminders: reminder }) });
  return { state, events: [stageEvent(state, 'reminder', reminder, { reminder })] };
}
