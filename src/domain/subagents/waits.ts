import type { Task } from '../shared/flow';
import { identifier } from '../shared/shape';
import { after } from '../shared/time';
import { SETTLED_SIGNAL } from '../shared/commands';
import type { SavedValue } from './pauses';

/*
 * A wait follows one request of a paused agent to its outcome, for a room or for a run. It is in one of three steps:
 *
 * - opening: an activity creates the question or the action, with an idempotency key that makes a repeat harmless.
 * - idle: nothing runs. The resource's workflow will send a signal when it has an outcome.
 * - reading: an activity reads the resource, after that signal or a timer. The timer is there because a workflow that
 *   is terminated sends no signal.
 *
 * If the turn or the run ends first, its wait is `withdrawn`. The next read then cancels the resource. A confirmed
 * action cannot be cancelled, so its wait goes on until there is an outcome to post.
 */

export interface Wait {
  taskId: string;
  /** Which of the task's pauses this is, from 1. */
  pause: number;
  step:
    | {
        is: 'opening';
        request: SavedValue;
        /** True if the resource must be read as soon as it exists. */ stale?: true;
      }
    | { is: 'idle'; id: string; readAt: number }
    | { is: 'reading'; id: string };
  /** How many reads have begun. */
  reads: number;
  withdrawn?: true;
}

export type WaitInput = Pick<Wait, 'taskId' | 'pause'> & {
  /** The id of the room or the run. */
  ownerId: string;
  sessionId: string;
} & ({ request: SavedValue } | { id: string; withdraw: boolean });

export interface WaitTask extends Task {
  kind: 'wait';
  input: WaitInput;
}

export type WaitResult =
  | { is: 'pending'; id: string }
  /** `message` tells what became of a confirmed action. */
  | { is: 'ended'; outcome: SavedValue; message?: string };

export interface WaitReport {
  kind: 'waited';
  key: string;
  result: WaitResult;
}

/** The signal that a resource's workflow sends to those who watch it. Its body is the resource's id. */
export const settledCommand = { [SETTLED_SIGNAL]: identifier };

/** The backoff of the timer, which makes seven reads on the first day, and then two a day. */
const READ = { firstS: 15, factor: 4, longestS: 12 * 60 * 60 };

export function beginWait(taskId: string, pause: number, request: SavedValue): Wait {
  return { taskId, pause, step: { is: 'opening', request }, reads: 0 };
}

export function resourceOf({ step }: Wait): string | undefined {
  return step.is === 'opening' ? undefined : step.id;
}

function keyOf({ taskId, pause, reads }: Wait): string {
  return `wait/${taskId}/${pause}/${reads}`;
}

function readAgain<W extends Wait>(wait: W): W {
  const { step } = wait;
  if (step.is === 'opening') return { ...wait, step: { ...step, stale: true } };
  return { ...wait, step: { is: 'reading', id: step.id }, reads: wait.reads + 1 };
}

/**
 * A wait that is still opening does not know its resource's id, so it reads again after any signal, in case it was
 * meant.
 */
export function onSettled<W extends Wait>(wait: W, id: string): W {
  return (resourceOf(wait) ?? id) === id ? readAgain(wait) : wait;
}

export function onTimer<W extends Wait>(wait: W, now: number): W {
  return wait.step.is === 'idle' && wait.step.readAt <= now ? readAgain(wait) : wait;
}

export function withdraw<W extends Wait>(wait: W): W {
  return readAgain({ ...wait, withdrawn: true });
}

/** The resource was found to have no outcome yet. */
export function onPending<W extends Wait>(wait: W, id: string, now: number): W {
  const readAt = after(now, Math.min(READ.firstS * READ.factor ** wait.reads, READ.longestS));
  const idle: W = { ...wait, step: { is: 'idle', id, readAt } };
  return wait.step.is === 'opening' && wait.step.stale ? readAgain(idle) : idle;
}

export function isReportOf(wait: Wait, { key }: WaitReport): boolean {
  return wait.step.is !== 'idle' && keyOf(wait) === key;
}

export function tasksOf(wait: Wait, ownerId: string, sessionId: string): WaitTask[] {
  const { taskId, pause, step, withdrawn = false } = wait;
  if (step.is === 'idle') return [];
  const target = step.is === 'opening' ? { request: step.request } : { id: step.id, withdraw: withdrawn };
  return [{ kind: 'wait', key: keyOf(wait), resumable: true, input: { ownerId, sessionId, taskId, pause, ...target } }];
}
