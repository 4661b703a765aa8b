import { runAgent, type RunOptions } from '../src/activities/agents';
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

function call(agent: ChildAgent, prompt: string, options?: RunOptions): Promise<AgentResult> {
  return runAgent(agent, { taskId: 'live', sessionId: 'live', prompt, signal: new AbortController().signal }, options);
}

function show(result: AgentResult): string {
  return result.kind === 'failed' ? `failed: ${result.error.message}` : JSON.stringify(result.text ?? '');
}

/** Gives how many calls got an answer at all. */
async function routing(agent: ChildAgent): Promise<number> {
  const counts = { answered: 0, usable: 0, right: 0 };
  for (const { text, handle } of MESSAGES) {
    const result = await call(agent, promptFor('lead', text));
    const picks = result.kind === 'text' ? assignedMembers(result.text, settings.members) : [];
    if (result.kind === 'text') counts.answered++;
    if (picks.length > 0) counts.usable++;
    else console.log(`  Not usable, for "${text}": ${show(result)}`);
    if (picks.length === 1 && picks[0]?.handle === handle) counts.right++;
  }
  console.log(
    `Routing: ${counts.usable} of ${MESSAGES.length} answers were usable, and ${counts.right} picked the right member.`,
  );
  return counts.answered;
}

async function streaming(agent: ChildAgent): Promise<number> {
  let pieces = 0;
  const result = await call(agent, promptFor('shipping', 'Where is my parcel?'), { onText: () => pieces++ });
  console.log(`Streaming: ${pieces} pieces, ending in ${show(result)}`);
  return pieces;
}

async function toolCall(base: ChildAgent): Promise<void> {
  const agent = { ...base, tools: ['ask_user'] };
  const prompt = 'A customer wants a refund. Use the ask_user tool to ask which order it is.';
  const result = await call(agent, prompt, { requestTools: requestToolsOf({}, agent, undefined, undefined) });
  if (result.kind !== 'request') return console.log(`Tool call: none was made. The model's reply: ${show(result)}`);
  const request = checkRequest({}, agent, result, undefined);
  console.log(`Tool call: ${JSON.stringify(result.request.ask)} was read as ${JSON.stringify(request)}`);
}

/** A weak model is reported, and is no error. A server that gives no answer at all is one. */
export async function main(): Promise<void> {
  const { PARLEY_LIVE_URL: url, PARLEY_LIVE_MODEL: model = DEFAULT_MODEL } = process.env;
  const server = url ? { baseUrl: url, stop: () => undefined } : await serveModels();
  try {
    console.log(`Model: ${model}`);
    const agent = { model, baseUrl: server.baseUrl, env: ['OPENAI_API_KEY'], maxOutputTokens: 256, timeoutS: 300 };
    const heard = (await routing(agent)) + (await streaming(agent));
    await toolCall(agent);
    if (heard === 0) throw new Error('The model never answered.');
  } finally {
    server.stop();
  }
}
