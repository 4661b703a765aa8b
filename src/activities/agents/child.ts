import path from 'node:path';
import type { Readable } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { AgentContext, ChildAgent } from '../../config/agents';
import { untilAborted } from '../../domain/shared/abort';
import { causeOf } from '../../domain/shared/failures';
import { KIB } from '../../domain/shared/text';
import { failed, MAX_STREAMED_LENGTH, type AgentResult } from '../../domain/subagents/agents';
import { LineSplitter, type Line } from '../../domain/subagents/lines';
import { MAX_LINE_BYTES, RUN_METHOD, toolsFor, type RequestTool } from '../../domain/subagents/protocol';
import { readPiece, readResponse, REQUEST_ID } from '../../domain/subagents/response';
import { parseKeepingDigits } from '../../json';
import { groupsStopped, startGroup, type Exit, type Launch, type ProcessGroup } from './group';

/** Found through the package's root, so that it is the built file even where this one runs from source. */
const OWN_CHILD = [
  process.execPath,
  '--disable-warning=ExperimentalWarning',
  path.join(__dirname, '../../../dist/agent/main.js'),
];

const ALWAYS_PASSED = /^(PATH|HOME|PARLEY_HOME|LANG|LANGUAGE|LC_[A-Z]+)$/;

/** A shorter value is no key, and hiding every `1` or `true` would garble the text. */
const MIN_SECRET_LENGTH = 8;

/** How to start an agent's child. Relative paths are made absolute, because the child runs in another directory. */
function launchOf({ command = OWN_CHILD, env: named = [], cwd }: ChildAgent): Launch {
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(process.env)) {
    if (value !== undefined && (ALWAYS_PASSED.test(name) || named.includes(name))) env[name] = value;
  }
  if (env.PARLEY_HOME) env.PARLEY_HOME = path.resolve(env.PARLEY_HOME);
  const [program = '', ...args] = command;
  return { argv: [program.includes('/') ? path.resolve(cwd ?? '', program) : program, ...args], env, cwd };
}

/** `text` without the values of the variables that the agent was given, fit for a log or a history. */
function redact(text: string, { env: named = [] }: ChildAgent): string {
  return named.reduce((result, name) => {
    const value = process.env[name]?.trim() ?? '';
    return value.length < MIN_SECRET_LENGTH ? result : result.replaceAll(value, () => `[${name}]`);
  }, text);
}

/** Characters of stderr that are reported: a stack trace or two. */
const TAIL_LENGTH = 4 * KIB;
/** This much more is kept until secrets have been redacted, so that the cut cannot leave half of one. */
const TAIL_MARGIN = 8 * KIB;
/** How long to keep reading after the child exits, in case a process outside its group holds the pipes open. */
const DRAIN = { steps: 20, stepMs: 50 };

/** Waits in short steps. With one timer, a stall of the worker could use up the time before the answer was read. */
async function drainDeadline(): Promise<void> {
  for (let step = 0; step < DRAIN.steps; step++) await sleep(DRAIN.stepMs, undefined, { ref: false });
}

/** Reads one chunk in each turn of the event loop, so that a child that prints without end cannot starve the worker. */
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
  /** Called with the whole reply so far, each time that it grows. */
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

  /** Gives undefined if `signal` aborts. In every case, the child's process group is then stopped in the background. */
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
      // A user's own `command` may stream without being asked, and might refuse an unknown key.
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
          // Wait one turn of the event loop, for what the child wrote to stderr just before its response.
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
      void untilAborted(signal).then(resolve);
      child.stdin.write(`${request}\n`);
    });
  }
}
