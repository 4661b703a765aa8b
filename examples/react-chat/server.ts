import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  stepCountIs,
  streamText,
  type UIMessageChunk,
} from 'ai';
import fastify from 'fastify';
import { Webhook } from 'standardwebhooks';
import { parleyTools } from 'temporal-parley/ai-sdk';
import { Parley, type TurnReady } from 'temporal-parley/http';
import { z } from 'zod';
import { scriptedModel } from './scripted-model';
import { messagesOf, saveMessage } from './shop';

const { CHAT_URL = '', CHAT_DATA = '', CHAT_MODEL, PARLEY_URL, PARLEY_KEY, WEBHOOK_SECRET = '' } = process.env;
const parley = new Parley({ url: PARLEY_URL, key: PARLEY_KEY });

/** Take this from your own login, and check there that the chat is theirs. */
const customer = { id: 'kim' };

const system =
  "You are a shop's assistant. The customer's one order is A-1001. To refund it, ask for the date on which it was " +
  'delivered, and then call refund. Say that money has moved only if the status is "succeeded".';

/** Answers one message from its beginning. A call that an earlier run made gets that run's question or refund. */
async function runTurn(sessionId: string, turnId: string) {
  const saved = messagesOf(sessionId);
  const messages = await convertToModelMessages(saved.slice(0, saved.findIndex(({ id }) => id === turnId) + 1));
  const model = CHAT_MODEL ? (await import('@ai-sdk/openai')).openai(CHAT_MODEL) : scriptedModel;
  const tools = await parleyTools(parley, { sessionId, turnId, customer, suspend: true });
  return streamText({ model, system, messages, tools, stopWhen: stepCountIs(8) }).toUIMessageStream({
    originalMessages: [],
    generateMessageId: () => `reply-${turnId}`,
    onFinish: ({ responseMessage }) => saveMessage(sessionId, responseMessage, turnId),
  });
}

/** Throws if the run met an error, so that the event is delivered again. */
async function finish(stream: AsyncIterable<UIMessageChunk>): Promise<void> {
  for await (const part of stream) if ('errorText' in part) throw new Error(part.errorText);
}

const queues = new Map<string, Promise<unknown>>();

/** One run of a chat at a time, so that an older reply never replaces a newer one. */
function inOrder(chat: string, run: () => Promise<void>): Promise<void> {
  const done = (queues.get(chat) ?? Promise.resolve()).then(run, run);
  queues.set(chat, done);
  return done;
}

const name = z.string().regex(/^[\w-]{1,64}$/);
const inChat = z.object({ chat: name });
const parts = z.array(z.object({ type: z.literal('text'), text: z.string() })).min(1);
const post = z.object({ id: name, role: z.literal('user'), parts });

const app = fastify();
void app.register(fastifyStatic, { root: join(CHAT_DATA, 'page') });
// A signature is over the body's very bytes.
app.addContentTypeParser('application/json', { parseAs: 'string' }, (_request, body, done) => done(null, body));

app.get('/api/chats/:chat', async ({ params }) => messagesOf(inChat.parse(params).chat));

app.post('/api/chats/:chat', async ({ params, body }) => {
  const [{ chat }, message] = [inChat.parse(params), post.parse(JSON.parse(body as string))];
  saveMessage(chat, message);
  // The run goes on if the page is closed.
  const [shown, kept] = (await runTurn(chat, message.id)).tee();
  inOrder(chat, () => finish(kept)).catch(console.error);
  return createUIMessageStreamResponse({ stream: shown });
});

app.post('/api/chats/:chat/token', async ({ params }) => {
  const { chat } = inChat.parse(params);
  return (await parley.tokens.create({ subject: customer.id, session_ids: [chat] })).token;
});

app.post('/api/turn-ready', async ({ body, headers }) => {
  const { data } = new Webhook(WEBHOOK_SECRET).verify(body as string, headers as never) as { data: TurnReady };
  await inOrder(data.session_id, async () => finish(await runTurn(data.session_id, data.turn_id)));
  return {};
});

export const listening = app.listen({ host: '127.0.0.1', port: Number(new URL(CHAT_URL).port) });
