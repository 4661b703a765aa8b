import { setImmediate as nextTurn } from 'node:timers/promises';
import type { AgentContext, FunctionAgent } from '../../config/agents';
import { isAsyncIterable, isRecord } from '../../domain/shared/json';
import { failed, MAX_STREAMED_LENGTH, readAgentReply, type AgentResult } from '../../domain/subagents/agents';

/**
 * After this many pieces, the event loop gets a turn. An iterable that never awaits would otherwise block every timer.
 */
const PIECES_PER_TURN = 1000;

function wrongType(verb: string, value: unknown, wanted: string): AgentResult {
  return failed(
    'protocol',
    `The agent's run ${verb} ${value === null ? 'null' : typeof value}. It must give ${wanted}.`,
  );
}

/**
 * A generator may return a pause, whose text is by default what was yielded. Or it may return text, which is added to what
 * was yielded unless it repeats that.
 */
function resultOfGenerator(yielded: string, returned: unknown): AgentResult {
  const last = readAgentReply(isRecord(returned) ? { text: yielded, ...returned } : { text: returned });
  if (last && last.kind !== 'text') return last;
  const text = last?.text ?? '';
  return { kind: 'text', text: text.trim().startsWith(yielded.trim()) ? text : yielded + text };
}

async function collect(
  pieces: AsyncIterable<unknown>,
  signal: AbortSignal,
  onText?: (soFar: string) => void,
): Promise<AgentResult> {
  const iterator = pieces[Symbol.asyncIterator]();
  let text = '';
  try {
    for (let count = 1; !signal.aborted; count++) {
      const next: IteratorResult<unknown, unknown> = await iterator.next();
      if (next.done) return resultOfGenerator(text, next.value);
      if (typeof next.value !== 'string') return wrongType('yielded', next.value, 'pieces of text');
      text += next.value;
      if (text.length > MAX_STREAMED_LENGTH) break;
      onText?.(text);
      if (count % PIECES_PER_TURN === 0) await nextTurn();
    }
    return { kind: 'text', text, truncated: true };
  } finally {
    await iterator.return?.();
  }
}

export async function runFunctionAgent(
  agent: FunctionAgent,
  ctx: AgentContext,
  onText?: (soFar: string) => void,
): Promise<AgentResult> {
  const reply: unknown = await agent.run(ctx);
  if (typeof reply === 'string') return { kind: 'text', text: reply };
  if (isAsyncIterable(reply)) return collect(reply, ctx.signal, onText);
  return (
    readAgentReply(reply) ?? wrongType('gave', reply, 'a string, an async iterable of strings, {ask} or {propose}')
  );
}
