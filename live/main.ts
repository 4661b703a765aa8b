import { runAgent, type RunOptions } from '../src/activities/agents/run';
import { checkRequest, requestToolsOf } from '../src/activities/agents/checks';
import type { ChildAgent } from '../src/config/agents';
import { buildPrompt } from '../src/domain/rooms/prompts';
import { assignedMembers } from '../src/domain/rooms/replies';
import { withChanges, DEFAULTS } from '../src/domain/rooms/settings';
import type { AgentResult } from '../src/domain/subagents/agents';
import { serveModels } from './server';

/* Puts a real model behind Parley's own child, with a room's real prompts and the real reading of its replies. */

const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

const settings = withChanges(DEFAULTS, {
  name: 'Support desk',
  routing: 'lead',
  lead_member_id: 'lead',
  members: [
    { handle: 'lead', agent: 'live', role: 'Decides who takes each question' },
    { handle: 'billing', agent: 'live', role: 'Refunds, charges and invoices' },
    { handle: 'shipping', agent: 'live', role: 'Deliveries and tracking' },
    { handle: 'repairs', agent: 'live', role: 'Faults, repairs and warranty' },
  ],
});

/** Messages, each with the member who should take it. The labels are model-labelled. */
const MESSAGES = Object.entries({
  billing: ['I want my money back.', 'You charged my card twice.', 'Can I have an invoice?', '我要退款'],
  shipping: ['Where is my parcel?', 'The tracking page has not changed.', 'Can you deliver on Saturday?', '快递到哪了'],
  repairs: ['My kettle leaks.', 'The lamp will not switch on.', 'Is this under warranty?', '水壶坏了'],
}).flatMap(([handle, texts]) => texts.map((text) => ({ text, handle })));

function promptFor(handle: string, text: string): string {
  const member = settings.members.find((each) => each.handle === handle);
  if (!member) throw new Error(`There is no member ${handle}.`);
  const turn = { taskId: 'live', round: 0, attempt: 1, seenThroughSeq: 1, leadRouting: handle === 'lead' };
  const order = { ...turn, roomId: 'live', threadId: 'live', openingSeq: 1, member, settings };
  const payload = { thread_id: 'live', text, attachments: [] };
  return buildPrompt(
    order,
    [{ seq: 1, event_id: 'live', kind: 'message.user', actor: { kind: 'user', id: 'kim' }, payload, created_at: '' }],
    0,
  ).prompt;
}

interface Call {
  result: AgentResult;
  /** How many pieces of text the model streamed. */
  pieces: number;
  /** The reply for a person to read, with what had been streamed of one that failed. */
  shown: string;
}

async function call(agent: ChildAgent, prompt: string, options?: RunOptions): Promise<Call> {
  const streamed: string[] = [];
  const context = { taskId: 'live', sessionId: 'live', prompt, signal: new AbortController().signal };
  const result = await runAgent(agent, context, { ...options, onText: (soFar) => streamed.push(soFar) });
  const shown =
    result.kind === 'failed'
      ? `${JSON.stringify(streamed.at(-1) ?? '')}, and then: ${result.error.message}`
      : JSON.stringify(result.text ?? '');
  return { result, pieces: streamed.length, shown };
}

async function routing(agent: ChildAgent): Promise<void> {
  const counts = { usable: 0, right: 0 };
  for (const { text, handle } of MESSAGES) {
    const { result, shown } = await call(agent, promptFor('lead', text));
    const picks = result.kind === 'text' ? assignedMembers(result.text, settings.members) : [];
    console.log(`  ${text} → ${picks.map((pick) => pick.handle).join(', ') || 'nobody'}: ${shown}`);
    if (picks.length > 0) counts.usable++;
    if (picks.length === 1 && picks[0]?.handle === handle) counts.right++;
  }
  console.log(
    `Routing: ${counts.usable} of ${MESSAGES.length} answers were usable, and ${counts.right} picked the right member.`,
  );
}

async function streaming(agent: ChildAgent): Promise<void> {
  const { pieces, shown } = await call(agent, promptFor('shipping', 'Where is my parcel?'));
  if (pieces === 0) throw new Error(`The model wrote nothing: ${shown}`);
  console.log(`Streaming: ${pieces} pieces: ${shown}`);
}

async function toolCall(base: ChildAgent): Promise<void> {
  const agent = { ...base, tools: ['ask_user'] };
  const prompt = 'A customer wants a refund. Use the ask_user tool to ask which order it is.';
  const { result, shown } = await call(agent, prompt, {
    requestTools: requestToolsOf({}, agent, undefined, undefined),
  });
  if (result.kind !== 'request') return console.log(`Tool call: none was made. The model's reply: ${shown}`);
  const request = checkRequest({}, agent, result, undefined);
  console.log(`Tool call: ${JSON.stringify(result.request.ask)} was read as ${JSON.stringify(request)}`);
}

/** A weak model is reported, and is no error. A server that gives no answer at all is one. */
export async function main(): Promise<void> {
  const { PARLEY_LIVE_URL: url, PARLEY_LIVE_MODEL: model = DEFAULT_MODEL } = process.env;
  const server = url ? { baseUrl: url, stop: () => undefined } : await serveModels();
  try {
    console.log(`Model: ${model}`);
    // A small model on a CPU is slow and may never stop, while a server's own may have to reason first.
    const maxOutputTokens = url ? 2048 : 64;
    const agent = { model, baseUrl: server.baseUrl, env: ['OPENAI_API_KEY'], maxOutputTokens, timeoutS: 300 };
    await streaming(agent);
    await routing(agent);
    await toolCall(agent);
  } finally {
    server.stop();
  }
}
