import type { Readable } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { AgentContext, ChildAgent } from '../../config/agents';
import { causeOf } from '../../domain/shared/failures';
import { KIB } from '../../domain/shared/text';
import { failed, MAX_STREAMED_LENGTH, type AgentResult } from '../../domain/subagents/agents';
import { LineSplitter, type Line } from '../../domain/subagents/lines';
import { MAX_LINE_BYTES, RUN_METHOD, toolsFor, type RequestTool } from '../../domain/subagents/protocol';
import { readPiece, readResponse, REQUEST_ID } from '../../domain/subagents/response';
import { parseKeepingDigits } from '../../json';
import { groupsStopped, startGroup, type Exit, type ProcessGroup } from './group';
import { launchOf, redact } from './launch';

/** Characters of stderr that are reported: a stack trace or two. */
const TAIL_LENGTH = 4 * KIB;
/** Held back beyond that, so that no cut goes through a secret before it is hidden. */
const TAIL_MARGIN = 8 * KIB;
/** How long the pipes may stay open after the exit, held by a process that has left the group. */
const DRAIN = { steps: 20, stepMs: 50 };

/** Waits in steps, so that one long pause of the worker cannot use up the time in which an answer was to be read. */
async function drainDeadline(): Promise<void> {
  for (let step = 0; step < DRAIN.steps; step++) await sleep(DRAIN.stepMs, undefined, { ref: false });
}

/** Takes one chunk for each turn of the event loop, so that a flood leaves room for the worker's other work. */
async function drain(stream: Readable, take: (chunk: string) => void): Promise<void> {
  try {
    for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
      take(chunk);
      await nextTurn();
    }
  } catch {
    // The pipe was closed from this side.
  }
}

function crashed({ code, signal }: Exit): AgentResult {
  return code === null
    ? failed('crashed', `The child was ended by ${signal} before it answered.`, { signal: String(signal) })
    : failed('crashed', `The child exited with code ${code} before it answered.`, { exit_code: code });
}

export interface ChildOptions {
  /** It can only narrow the agent's own `tools`. */
  tools?: readonly string[];
  /** The tools by which a model asks and proposes. */
  requestTools?: RequestTool[];
  /** Hears all of the reply so far, each time that it grows. */
  onText?: (soFar: string) => void;
}

/** One run of an agent in a child process. */
export class ChildRun {
  private tail = '';

  constructor(private readonly agent: ChildAgent) {}

  /** The end of what the child has written to stderr so far. */
  get stderr(): string {
    return redact(this.tail, this.agent).slice(-TAIL_LENGTH).toWellFormed().trim();
  }

  /** Gives undefined if `signal` aborts. Either way the child's group ends, without being waited for. */
  async run({ prompt, resumed, signal }: AgentContext, options: ChildOptions): Promise<AgentResult | undefined> {
    await groupsStopped();
    if (signal.aborted) return undefined;
    let group: ProcessGroup;
    try {
      group = await startGroup(launchOf(this.agent));
    } catch (error) {
      return failed('crashed', `The child could not be started: ${causeOf(error)}. Check the agent's command and cwd.`);
    }

    const { model, systemPrompt, baseUrl, protocol, tools, maxOutputTokens, providerOptions, command } = this.agent;
    const { requestTools = [], onText } = options;
    const params = {
      ...{ prompt, model, systemPrompt, baseUrl, protocol, maxOutputTokens, providerOptions, resumed },
      tools: toolsFor(tools, options.tools),
      ...(requestTools.length > 0 && { requestTools }),
      // A program of the user's own may stream unasked, and may not expect this key.
      ...(onText && !command && { stream: true }),
    };
    const request = JSON.stringify({ jsonrpc: '2.0', id: REQUEST_ID, method: RUN_METHOD, params });
    const result = signal.aborted ? undefined : await this.exchange(group, request, signal, onText);
    group.stop(result !== undefined);
    if (result?.kind !== 'failed') return result;
    return { ...result, error: { ...result.error, message: redact(result.error.message, this.agent) } };
  }

  private exchange(
    group: ProcessGroup,
    request: string,
    signal: AbortSignal,
    onText: ChildOptions['onText'],
  ): Promise<AgentResult | undefined> {
    const { child, exited } = group;
    const splitter = new LineSplitter(MAX_LINE_BYTES, (text) => Buffer.byteLength(text));
    let soFar = '';
    return new Promise((resolve) => {
      const readLines = (lines: Iterable<Line>): void => {
        for (const line of lines) {
          const piece = onText && soFar.length < MAX_STREAMED_LENGTH && readPiece(line);
          if (piece) onText((soFar = (piece.restart ? '' : soFar) + piece.text));
          const response = readResponse(line, parseKeepingDigits);
          // One more turn lets in what the child wrote to stderr just before.
          if (response) return void nextTurn(response).then(resolve);
        }
      };
      const drained = Promise.all([
        drain(child.stdout, (chunk) => readLines(splitter.push(chunk))),
        drain(child.stderr, (chunk) => (this.tail = (this.tail + chunk).slice(-TAIL_LENGTH - TAIL_MARGIN))),
      ]);
      // The answer may still be in the pipe when the exit is noticed.
      void exited.then(async (exit) => {
        await Promise.race([drained, drainDeadline()]);
        readLines(splitter.end());
        resolve(await nextTurn(crashed(exit)));
      });
      signal.addEventListener('abort', () => resolve(undefined));
      child.stdin.write(`${request}\n`);
    });
  }
}
