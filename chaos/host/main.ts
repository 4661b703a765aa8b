import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { Random } from '../random';
import { mishapOf, type Mishap } from '../schedule';
import { callsFile, readSettings } from '../settings';
import { record, type Call } from './calls';
import { Ledger } from './ledger';
import { suffer } from './mishaps';
import { BY_WEBHOOK, execute, reconcile, type RefundCall } from './refunds';

/* The outside world, as one process: a business system, a chat platform and an agent. */

const settings = readSettings();
const { seed } = settings;
const ledger = new Ledger(settings.ledger);
const calls = callsFile(settings);

/** Its preview is the only time in which an action that asks nobody can be cancelled. */
const SLOW_PREVIEW_MS = 500;

interface Frame {
  hook: Call['kind'];
  stream_id: string;
  text?: string;
}

interface AgentCall {
  task_id: string;
  prompt: string;
  lead_routing?: boolean;
  member?: { handle: string };
  room?: { members: { handle: string }[] };
  messages?: { text: string }[];
}

const callsSeen = new Map<string, number>();

/** These calls carry no attempt number, so the host counts them. It logs each call on arrival. */
function nextMishap(subject: string): Mishap {
  callsSeen.set(subject, (callsSeen.get(subject) ?? 0) + 1);
  const mishap = mishapOf(seed, subject, callsSeen.get(subject) ?? 0);
  return mishap.startsWith('commit_') ? 'reply_dropped' : mishap;
}

/** The money is in the ledger as soon as the payout is accepted, and the host only says so later. */
async function payout(call: RefundCall & { hook: string }, hangUp: () => void): Promise<object> {
  const ref = call.arguments.order_id;
  const reply = await refund(call, hangUp);
  const isPaid = 'outcome' in reply && reply.outcome === 'applied';
  const isPending = call.hook === 'execute' || (isPaid && ref.endsWith(BY_WEBHOOK));
  return isPending ? { outcome: 'pending', message: 'On its way', ref } : reply;
}

async function refund(call: RefundCall & { hook: string }, hangUp: () => void): Promise<object> {
  if (call.hook === 'execute') return execute(seed, ledger, call, hangUp);
  if (call.hook === 'reconcile') return reconcile(ledger, call);
  if (call.code === 'automatic') await pause(SLOW_PREVIEW_MS);
  return { prompt: `Refund ${call.arguments.order_id}?` };
}

/** A guarded tool's write. Nothing fences it, and its key is only noted. */
async function write({ order_id, key }: { order_id: string; key: string }, hangUp: () => void): Promise<object> {
  const pay = () => ledger.pay({ order_id, key, attempt: 1, confirmed_by: null }, null);
  await suffer(mishapOf(seed, order_id, 1), pay, hangUp);
  return { receipt: order_id };
}

async function chat({ hook, stream_id, text = '' }: Frame, hangUp: () => void): Promise<object> {
  const show = (): void => record(calls, { kind: hook, subject: stream_id, text });
  await suffer(nextMishap(`${stream_id} ${hook}`), show, hangUp);
  return {};
}

async function agent({ task_id, prompt, lead_routing, member, room, messages }: AgentCall, hangUp: () => void) {
  record(calls, { kind: 'agent', subject: room ? task_id : prompt, text: '' });
  const topic = room ? `${member?.handle} on ${messages?.[0]?.text}` : prompt;
  await suffer(nextMishap(topic), () => undefined, hangUp);
  if (!room) return { text: `Did ${prompt}` };
  const random = new Random(seed, topic, messages?.length ?? 0);
  const { handle } = random.pick(room.members);
  if (lead_routing) return { text: JSON.stringify({ assign: [handle] }) };
  return { text: random.pick(['Done.', 'Done.', 'pass', `Over to @${handle}`]) };
}

const ROUTES: Record<string, (body: never, hangUp: () => void) => Promise<object>> = {
  refund,
  payout,
  write,
  chat,
  agent,
};

createServer(async (request, response) => {
  try {
    const route = ROUTES[request.url?.slice(1) ?? ''];
    if (!route) return void response.writeHead(404).end();
    response.end(JSON.stringify(await route((await json(request)) as never, () => request.socket.destroy())));
  } catch (error) {
    const { outcome, message } = error as Error & { outcome?: string };
    response.writeHead(500).end(JSON.stringify({ outcome, message }));
  }
}).listen(settings.hostPort, '127.0.0.1', () => console.log('The host is ready'));
