import { setTimeout as sleep } from 'node:timers/promises';
import { getClient, log } from '@temporalio/activity';
import type { ParleyClient } from '../../client';
import type { ParleyConfig } from '../../config';
import type { AgentDefinition } from '../../config/agents';
import type { RoomEvent } from '../../domain/rooms/log';
import { draftOf, resultOfReply, resultOfPause } from '../../domain/rooms/replies';
import { attemptKey, runningTurns, type TurnResult } from '../../domain/rooms/room';
import type { TurnInput } from '../../domain/rooms/tasks';
import { untilAborted } from '../../domain/shared/abort';
import { lookUp } from '../../domain/shared/json';
import { silenceLimitS, type CallResult } from '../../domain/subagents/agents';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import { handBack } from '../agents/run';
import { retryUntilAborted, withHeartbeat } from '../agents/heartbeat';
import { AgentCalls, STATE_GONE, type AgentCall } from '../agents/call';
import { SavedValues } from '../agents/saved';
import { Throttle } from '../agents/throttle';
import { callingRun } from '../worker/service';
import { contextFor, withSaidMeanwhile } from './context';
import { earlierRequests, REQUESTS_TO_READ } from './earlier-requests';
import type { DatabaseGate } from './gate';

/*
 * Each attempt at a turn is first recorded in the database, and only the activity that records it calls the agent. The
 * call then has a row there. It writes its draft and its result to that row, and stops if the row is deleted.
 *
 * So a call can outlive its activity. When a room continues as new in mid-turn, the activity ends and the call goes on.
 * The next run's activity finds the attempt already recorded, and waits for the result to appear in the row.
 */

export const WRONG_DATABASE = "This worker's database does not hold the room. Give every worker the same database.";

const DRAFT_MS = 100;
/** How often a call checks that its row still exists. Every third check also writes to the row, as a sign of life. */
const CHECK = { everyMs: 1000, beatEvery: 3 };
const FOLLOW_MS = 250;

const RESET: TurnResult = { kind: 'lost', reason: 'reset', retrySafe: false };

function failure({ member, taskId }: TurnInput, reason: string, cause: string): TurnResult {
  log.warn("A member's turn failed", { agent: member.agent, taskId, reason, cause });
  return { kind: 'failed', reason, cause };
}

function turnResultOf(input: TurnInput, result: CallResult, retrySafe: boolean): TurnResult {
  const { members } = input.settings;
  if (result.kind === 'text') return resultOfReply(result.text, members, input.leadRouting);
  if (result.kind === 'paused') return resultOfPause(result, members);
  const { kind, message } = result.error;
  if (kind === 'timed_out' || kind === 'worker_lost') return { kind: 'lost', reason: kind, retrySafe };
  const wasResumed = input.progress?.outcome !== undefined;
  if (kind === 'crashed' && retrySafe && wasResumed) return { kind: 'lost', reason: 'worker_lost', retrySafe };
  return failure(input, kind, [result.cause ?? message, result.stderr].filter(Boolean).join('\n'));
}

/** The status of one of the calling workflow's runs, by default its own. */
async function statusOfRun(runId = callingRun().runId): Promise<string | undefined> {
  const temporal = getClient();
  const handle = temporal.workflow.getHandle(callingRun().workflowId, runId);
  return (await rpc(temporal, () => handle.describe(), IF_MISSING))?.status.name;
}

/** The turns that one worker runs. */
export class Turns {
  private readonly running = new Map<AbortController, { key: string; ended: Promise<unknown> }>();
  private readonly calls: AgentCalls;

  constructor(
    private readonly database: DatabaseGate,
    private readonly config: ParleyConfig,
    private readonly parley: () => ParleyClient,
  ) {
    this.calls = new AgentCalls(config, new SavedValues(database));
  }

  /** If this throws, Temporal retries the activity. That is safe, since an attempt's agent is called only once. */
  async take(input: TurnInput): Promise<TurnResult> {
    const name = input.member.agent;
    const agent = lookUp(this.config.agents, name);
    if (agent) return withHeartbeat((signal) => this.attempt(input, agent, signal), agent.heartbeatS);
    handBack(this.config, name);
    return failure(input, 'unknown_agent', `Add "${name}" to this worker's agents.`);
  }

  /**
   * Aborts this worker's calls whose turns `events` cancel. A call on another worker notices when it next checks its
   * row.
   */
  abortCancelled(events: RoomEvent[]): void {
    const cancellations = events.filter((event) => event.kind === 'turn.cancelled');
    const keys = cancellations.map(({ payload: { task_id, attempt } }) => attemptKey({ taskId: task_id, attempt }));
    for (const [controller, { key }] of this.running) if (keys.includes(key)) controller.abort();
  }

  /** Ends the calls that have outlived their activities. */
  async stop(): Promise<void> {
    for (const controller of this.running.keys()) controller.abort();
    await Promise.all([...this.running.values()].map(({ ended }) => ended));
  }

  private async attempt(input: TurnInput, agent: AgentDefinition, abandoned: AbortSignal): Promise<TurnResult> {
    // A Reset can ask for an attempt that was cancelled before any worker had begun it, and a restore can lose one.
    const room = await this.database.use((store) => store.room(input.roomId));
    const identity = await this.database.use((store) => store.identity());
    if (!room && identity !== (input.database ?? identity)) throw new Error(WRONG_DATABASE);
    if (!room || !runningTurns(room).some(({ turn }) => attemptKey(turn) === attemptKey(input))) return RESET;

    const { roomId: ownerId, threadId, taskId, progress, settings } = input;
    const requests = input.leadRouting
      ? []
      : await this.database.use((store) => store.requests(ownerId, threadId, REQUESTS_TO_READ));
    const earlier = await earlierRequests(this.parley, room, input, requests);
    const { context, customer } = await this.database.use((store) => contextFor(store, input, earlier));
    const restored = await this.calls.restore({ ownerId, taskId }, progress);
    if (!restored) return turnResultOf(input, STATE_GONE, false);
    if ('model' in agent) restored.resumed &&= withSaidMeanwhile(restored.resumed, context, input, requests);
    abandoned.throwIfAborted();

    const start = await this.database.use((store) => store.startAttempt(input, callingRun().runId));
    if (start.kind === 'taken') return this.joinEarlierCall(input, agent, start.runId, abandoned);

    const controller = new AbortController();
    // The agent gets a copy, so that nothing it does to the roster changes how its reply is read.
    const agentContext = { ...structuredClone(context), ...restored, signal: controller.signal };
    const { outcome, ended } = this.callAgent(
      input,
      { ownerId, taskId, agent, context: agentContext, customer, progress, timeoutS: settings.turn_timeout_s },
      controller,
    );

    const result = await Promise.race([outcome, untilAborted(abandoned)]);
    if (result) return result;
    if ((await statusOfRun().catch(() => undefined)) === 'CONTINUED_AS_NEW') {
      log.info('The room has continued as new, and its next run will take the outcome of this turn', { taskId });
      // The run has ended, so nobody reads this result.
      return RESET;
    }
    controller.abort();
    await ended;
    return outcome;
  }

  /** Calls the agent. `ended` resolves after `outcome`, once that has also been written to the call's row. */
  private callAgent(
    input: TurnInput,
    call: AgentCall,
    controller: AbortController,
  ): { outcome: Promise<TurnResult>; ended: Promise<unknown> } {
    const { taskId: task_id, member, threadId: thread_id, leadRouting } = input;
    const drafts = new Throttle(DRAFT_MS, (soFar) => {
      const text = draftOf(soFar);
      if (text === undefined) return undefined;
      return this.database.use((store) => store.writeDraft(input, { task_id, member_id: member.id, thread_id, text }));
    });
    const onText = leadRouting ? undefined : (text: string): void => drafts.set(text);
    const stopChecks = this.watchForCancel(input, controller);

    const outcome = this.calls
      .call({ ...call, onText })
      .then((result) => turnResultOf(input, result, call.agent.retrySafe ?? false));
    const ended = outcome
      .finally(() => drafts.close())
      .then((result) =>
        retryUntilAborted(() => this.database.use((store) => store.endCall(input, result)), controller.signal),
      )
      .catch(() => undefined)
      .finally(() => {
        stopChecks();
        this.running.delete(controller);
      });
    this.running.set(controller, { key: attemptKey(input), ended });
    return { outcome, ended };
  }

  /** Aborts the call once its row is gone, which is how a commit on any worker cancels it. */
  private watchForCancel(input: TurnInput, controller: AbortController): () => void {
    let checks = 0;
    const timer = setInterval(() => {
      const beats = ++checks % CHECK.beatEvery === 0;
      this.database
        .use(async (store) => (beats ? store.beat(input) : (await store.call(input)) !== undefined))
        .then(
          (exists) => exists || controller.abort(),
          () => undefined,
        );
    }, CHECK.everyMs);
    return () => clearInterval(timer);
  }

  /** Gives the result of an attempt that an earlier activity began, and waits for it if that call is still going on. */
  private async joinEarlierCall(
    input: TurnInput,
    agent: AgentDefinition,
    startedInRun: string,
    abandoned: AbortSignal,
  ): Promise<TurnResult> {
    const lost: TurnResult = { kind: 'lost', reason: 'worker_lost', retrySafe: agent.retrySafe ?? false };
    const sameRun = startedInRun === callingRun().runId;
    if (sameRun || (await statusOfRun(startedInRun)) !== 'CONTINUED_AS_NEW') {
      const outcome = (await this.database.use((store) => store.call(input)))?.outcome;
      // After a Reset, no turn is repeated by itself, even if its agent is `retrySafe`.
      return outcome && outcome.kind !== 'lost' ? outcome : sameRun ? lost : RESET;
    }

    for (let last = { beats: -1, at: 0 }; !abandoned.aborted; await sleep(FOLLOW_MS)) {
      const call = await this.database.use((store) => store.call(input));
      if (!call || call.outcome) return call?.outcome ?? RESET;
      if (call.beats !== last.beats) last = { beats: call.beats, at: performance.now() };
      if (performance.now() - last.at > silenceLimitS() * 1000) return lost;
    }
    if ((await statusOfRun()) === 'TERMINATED') await this.database.use((store) => store.cancelCall(input));
    throw new Error('The turn goes on without this activity.');
  }
}
