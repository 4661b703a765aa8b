import { activityInfo, log } from '@temporalio/activity';
import type { ParleyConfig } from '../../config';
import type { AgentDefinition } from '../../config/agents';
import type { RoomEvent } from '../../domain/rooms/log';
import { outcomeOf } from '../../domain/rooms/replies';
import { attemptKey, runningTurns, type Outcome } from '../../domain/rooms/room';
import type { TurnOrder } from '../../domain/rooms/tasks';
import { lookUp } from '../../domain/shared/json';
import { handBack, runAgent, withHeartbeat } from '../agents';
import { contextFor } from './context';
import type { DatabaseGate } from './gate';

export const WRONG_DATABASE = "This worker's database does not hold the room. Give every worker the same database.";

function failure({ member, taskId }: TurnOrder, reason: string, cause: string): Outcome {
  log.warn("A member's turn failed", { agent: member.agent, taskId, reason, cause });
  return { kind: 'failed', reason, cause };
}

/** The turns that one worker runs. */
export class Turns {
  private readonly running = new Map<AbortController, string>();

  constructor(
    private readonly database: DatabaseGate,
    private readonly config: ParleyConfig,
  ) {}

  /** A throw has the activity retried, which is safe: an attempt's agent runs only for whoever first claims it. */
  async take(order: TurnOrder): Promise<Outcome> {
    const agent = lookUp(this.config.agents, order.member.agent);
    if (!agent) handBack(this.config, order.member.agent);
    if (!agent) return failure(order, 'unknown_agent', `Add "${order.member.agent}" to this worker's agents.`);
    const cancelled = new AbortController();
    this.running.set(cancelled, attemptKey(order));
    try {
      return await withHeartbeat((signal) => this.attempt(order, agent, AbortSignal.any([signal, cancelled.signal])));
    } finally {
      this.running.delete(cancelled);
    }
  }

  /** Aborts at once the turns that `events` cancel here. On another worker, they learn it from their next heartbeat. */
  abortCancelled(events: RoomEvent[]): void {
    const cancellations = events.filter((event) => event.kind === 'turn.cancelled');
    const keys = cancellations.map(({ payload: { task_id, attempt } }) => attemptKey({ taskId: task_id, attempt }));
    for (const [controller, key] of this.running) if (keys.includes(key)) controller.abort();
  }

  private async attempt(order: TurnOrder, agent: AgentDefinition, signal: AbortSignal): Promise<Outcome> {
    const { retrySafe = false } = agent;
    // A Reset can ask for an attempt that was cancelled before any worker had begun it.
    const room = await this.database.use((store) => store.room(order.roomId));
    if (!room) throw new Error(WRONG_DATABASE);
    const wanted = runningTurns(room).some(({ turn }) => attemptKey(turn) === attemptKey(order));
    if (!wanted) return { kind: 'lost', reason: 'reset', retrySafe: false };

    const context = await this.database.use((store) => contextFor(store, order));
    signal.throwIfAborted();

    const runId = activityInfo().workflowExecution?.runId ?? '';
    const claim = await this.database.use((store) => store.claim(order, runId));
    if (claim.kind === 'taken') {
      // Reset repeats no turn, not even one that would be safe to repeat.
      const reset = claim.runId !== runId;
      return { kind: 'lost', reason: reset ? 'reset' : 'worker_lost', retrySafe: retrySafe && !reset };
    }

    const { members, turn_timeout_s: timeoutS } = order.settings;
    // The agent gets a copy, so that nothing it does to the roster changes how its reply is read.
    const result = await runAgent(agent, { ...structuredClone(context), signal }, { timeoutS });
    if (result.kind === 'text') return outcomeOf(result.text, members, order.leadRouting);
    const { kind, message } = result.error;
    if (kind === 'timed_out' || kind === 'worker_lost') return { kind: 'lost', reason: kind, retrySafe };
    return failure(order, kind, [result.cause ?? message, result.stderr].filter(Boolean).join('\n'));
  }
}
