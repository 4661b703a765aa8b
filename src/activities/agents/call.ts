import type { ParleyConfig } from '../../config';
import { isChildAgent, type AgentContext, type AgentDefinition, type Resumed } from '../../config/agents';
import type { Customer } from '../../domain/actions/resource';
import { causeOf } from '../../domain/shared/failures';
import { cutToBytes, KIB } from '../../domain/shared/text';
import { failed, timedOut, type CallResult, type RawPause } from '../../domain/subagents/agents';
import { MAX_PAUSES, type ResumeState } from '../../domain/subagents/pauses';
import { checkRequest, requestToolsOf } from './checks';
import { retryUntilAborted } from './heartbeat';
import { planOf, runAgent, type RunOptions } from './run';
import type { Owner, SavedValues } from './saved';

/**
 * The text of every pause goes into a run's history. This is just over a room's limit, so that a room sees it was cut.
 */
const MAX_PAUSE_TEXT_BYTES = 65 * KIB;

export const STATE_GONE = failed('worker_lost', 'What the agent had saved is no longer in the database. Start again.');

/** One call of an agent in a turn or a run, which may be its first or follow a pause. */
export interface AgentCall extends Omit<RunOptions, 'requestTools'>, Owner {
  agent: AgentDefinition;
  context: AgentContext;
  customer: Customer | undefined;
  progress: ResumeState | undefined;
}

/** Calls agents that may pause, and saves what they pause with. */
export class AgentCalls {
  constructor(
    private readonly config: ParleyConfig,
    private readonly saved: SavedValues,
  ) {}

  /**
   * Loads the `resumed` of the agent's context. Undefined if the saved state is gone. Throws while the database is
   * away.
   */
  async restore(owner: Owner, progress: ResumeState | undefined): Promise<{ resumed?: Resumed } | undefined> {
    if (!progress?.outcome) return {};
    const [outcome, state] = await Promise.all(
      [progress.outcome, progress.state].map((each) => this.saved.load(owner, each)),
    );
    if (outcome === undefined || state === undefined) return undefined;
    return { resumed: structuredClone({ outcome, state }) as unknown as Resumed };
  }

  /** Calls the agent within what is left of its timeout. A failure is a result: this never throws. */
  async call(call: AgentCall): Promise<CallResult> {
    const { agent, context, customer, progress, tools, onText } = call;
    const limitS = Math.min(planOf(agent).timeoutS, call.timeoutS ?? Infinity);
    const timeoutS = limitS - (progress?.ranS ?? 0);
    if (timeoutS <= 0) return timedOut(limitS);
    const requestTools =
      isChildAgent(agent) && !context.leadRouting ? requestToolsOf(this.config, agent, customer, tools) : [];

    const startedAt = performance.now();
    const result = await runAgent(agent, context, { timeoutS, tools, requestTools, onText });
    if (result.kind === 'failed' && result.error.kind === 'timed_out') return { ...result, ...timedOut(limitS) };
    if (result.kind !== 'request') return result;
    // A lead cannot pause while it routes. Its request is ignored, and unless its text picks someone, it gets the
    // message.
    if (context.leadRouting) return { kind: 'text', text: result.text ?? '' };
    if ((progress?.pauses ?? 0) >= MAX_PAUSES) {
      return failed(
        'agent_error',
        `The agent has paused ${MAX_PAUSES} times, which is the limit. It must answer with text.`,
      );
    }
    return this.pause(call, result, Math.round(performance.now() - startedAt) / 1000);
  }

  private async pause(call: AgentCall, raw: RawPause, ranS: number): Promise<CallResult> {
    let stateBytes: number;
    try {
      stateBytes = Buffer.byteLength(JSON.stringify(raw.state));
    } catch (error) {
      return failed('protocol', `The agent's state must be JSON: ${causeOf(error)}`);
    }
    const { maxStateBytes } = this.saved;
    if (stateBytes > maxStateBytes) {
      return failed(
        'protocol',
        `The agent's state is over ${maxStateBytes / KIB} KiB. Save less; a database allows 8 MiB.`,
      );
    }
    const checked = checkRequest(this.config, call.agent, raw, call.customer);
    const text = raw.text?.trim() ? cutToBytes(raw.text, MAX_PAUSE_TEXT_BYTES) : undefined;
    const save = (value: unknown): ReturnType<SavedValues['save']> =>
      retryUntilAborted(() => this.saved.save(call, value), call.context.signal);
    try {
      return {
        kind: 'paused',
        request: await save(checked),
        state: await save(raw.state),
        ranS,
        ...(text && { text }),
      };
    } catch (error) {
      return {
        ...failed('worker_lost', 'The agent paused, but the database did not take its state.'),
        cause: causeOf(error),
      };
    }
  }
}
