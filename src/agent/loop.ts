import { realpath } from 'node:fs/promises';
import type { ModelMessage, ToolResultPart } from 'ai';
import { canonicalJson, isRecord } from '../domain/shared/json';
import type { RequestTool, RunParams } from '../domain/subagents/protocol';
import { withoutReasoning } from '../domain/subagents/reasoning';
import { Hooks } from './hooks';
import { loadHooks } from './hooks-file';
import { modelOf, type OnPiece, type ToolCall } from './model';
import type { Provider } from './provider';
import { Shell } from './shell';
import { runTool, selectTools, type Tool, type ToolOutput, type Workspace } from './tools';
import { warn } from './warn';

/** Bounds the cost of a model that never stops calling tools. */
const MAX_STEPS = 50;
/** Bounds a Stop hook that can never be satisfied. */
const MAX_STOP_BLOCKS = 5;

/** All that a new child needs to carry on after a pause. */
interface Conversation {
  /** It begins with the prompt that the model first saw. */
  messages: ModelMessage[];
  steps: number;
  /** The calls of the last reply that have no result yet. In a saved conversation, the first of them is the pause. */
  calls: ToolCall[];
  results: ToolResultPart[];
  /** The outcome of each question and of the latest proposal, by `keyOf` its call. An equal call gets it again. */
  outcomes: Record<string, string>;
}

/** The text that a run ends with, or the request that it pauses with. */
export type LoopResult = { text: string; ask?: unknown; propose?: unknown; state?: Conversation; from_model?: true };

function keyOf({ toolName, input }: ToolCall): string {
  return canonicalJson([toolName, input ?? {}]);
}

function restore(state: unknown): Conversation {
  const isWhole = isRecord(state) && [state.messages, state.calls, state.results].every(Array.isArray);
  if (!isWhole) throw new Error('resumed.state must be the state that this child paused with.');
  return { outcomes: {}, ...state } as unknown as Conversation;
}

/** One run of a model: it calls tools until it stops, or until it asks or proposes. */
class Loop {
  private readonly conversation: Conversation;
  private lastText = '';

  constructor(
    private readonly params: RunParams,
    private readonly tools: Map<string, Tool>,
    private readonly hooks: Hooks,
    private readonly workspace: Workspace,
  ) {
    const messages: ModelMessage[] = [{ role: 'user', content: params.prompt }];
    this.conversation = restore(params.resumed ? params.resumed.state : { messages, steps: 0, calls: [], results: [] });
  }

  async run(provider: Provider, onPiece?: OnPiece): Promise<LoopResult> {
    const { conversation, params } = this;
    const ask = await modelOf(provider, params, this.tools, onPiece);
    const [paused] = conversation.calls;
    if (params.resumed && paused) {
      const { outcome } = params.resumed;
      // A request that was refused started nothing, and may be taken the next time.
      if (isRecord(outcome) && outcome.status !== 'error') this.remember(paused, outcome);
      await this.complete(paused, { ok: true, text: JSON.stringify(outcome) });
    }

    // The last step's calls are not made, since the model would never learn what they did.
    for (let stopBlocks = 0; conversation.steps < MAX_STEPS; conversation.steps++) {
      const pause = await this.makeCalls();
      if (pause) return pause;
      const { text, calls, messages } = await ask(conversation.messages);
      conversation.messages.push(...messages);
      conversation.calls = calls;
      const said = withoutReasoning(text);
      if (said.trim() !== '') this.lastText = said;
      if (calls.length > 0) {
        stopBlocks = 0;
        continue;
      }

      const { blocked } = await this.hooks.fire('Stop');
      if (blocked === undefined) return { text: this.lastText };
      if (++stopBlocks > MAX_STOP_BLOCKS) {
        warn(`A Stop hook has blocked ${MAX_STOP_BLOCKS} times in a row, so the run ends in spite of it.`);
        return { text: this.lastText };
      }
      conversation.messages.push({ role: 'user', content: blocked });
    }
    throw new Error(`The model had not finished after ${MAX_STEPS} steps. Give it a smaller task.`);
  }

  /** An action may undo an earlier one, so a call that is made again after another action is a new one. */
  private remember(call: ToolCall, outcome: object): void {
    const { conversation, params } = this;
    const isProposal = (key: string): boolean =>
      params.requestTools?.some(({ name, code }) => code !== undefined && name === (JSON.parse(key) as unknown[])[0]) ??
      false;
    const kept = Object.entries(conversation.outcomes).filter(([key]) => !(isProposal(keyOf(call)) && isProposal(key)));
    conversation.outcomes = {
      ...Object.fromEntries(kept),
      [keyOf(call)]: JSON.stringify({ ...outcome, repeated: true }),
    };
  }

  /** Makes the calls that are outstanding, in order, up to one that asks or proposes. */
  private async makeCalls(): Promise<LoopResult | undefined> {
    const { conversation } = this;
    for (const call of [...conversation.calls]) {
      const tool = this.tools.get(call.toolName);
      const request = this.params.requestTools?.find(({ name }) => name === call.toolName);
      const objection = call.fault ?? ((tool ?? request) ? await this.objectionTo(call) : 'There is no such tool.');
      const outcome = request && conversation.outcomes[keyOf(call)];
      if (objection !== undefined) this.record(call, { ok: false, text: objection });
      else if (outcome) await this.complete(call, { ok: true, text: outcome });
      else if (request) return this.pause(request, call.input);
      else if (tool) await this.complete(call, await runTool(tool, call.input, this.workspace));
    }
    const content = conversation.results.splice(0);
    if (content.length > 0) conversation.messages.push({ role: 'tool', content });
    return undefined;
  }

  private pause({ code }: RequestTool, input: unknown): LoopResult {
    // The arguments go as JSON text, in which the worker can detect a number that was too long and has been rounded.
    const request = code === undefined ? { ask: input ?? {} } : { propose: { code, arguments: JSON.stringify(input) } };
    return { ...request, text: this.lastText, state: this.conversation, from_model: true };
  }

  private async objectionTo({ toolName, input }: ToolCall): Promise<string | undefined> {
    const { blocked } = await this.hooks.fire('PreToolUse', { tool_name: toolName, tool_input: input });
    return blocked === undefined ? undefined : `A hook blocked this call: ${blocked}`;
  }

  private async complete(call: ToolCall, output: ToolOutput): Promise<void> {
    const { notes } = await this.hooks.fire('PostToolUse', {
      tool_name: call.toolName,
      tool_input: call.input,
      tool_response: output.text,
    });
    this.record(call, { ...output, text: [output.text, ...notes].join('\n\n') });
  }

  private record({ toolCallId, toolName }: ToolCall, { ok, text }: ToolOutput): void {
    const output = ok
      ? { type: 'text' as const, value: text }
      : { type: 'error-text' as const, value: `Error: ${text}` };
    this.conversation.results.push({ type: 'tool-result', toolCallId, toolName, output });
    this.conversation.calls.shift();
  }
}

/** Runs the model in the working directory. No process that it started outlives the run, or a pause. */
export async function runLoop(params: RunParams, provider: Provider, onPiece?: OnPiece): Promise<LoopResult> {
  const root = await realpath(process.cwd());
  const workspace = { root, shell: new Shell(root) };
  try {
    const hooks = new Hooks(await loadHooks(root), workspace);
    return await new Loop(params, selectTools(params.tools), hooks, workspace).run(provider, onPiece);
  } finally {
    workspace.shell.close();
  }
}
