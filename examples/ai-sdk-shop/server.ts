import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import fastify from 'fastify';
import { Parley, ParleyError } from 'temporal-parley/http';
import { z } from 'zod';
import { answer } from './agent';
import { stripeWebhook } from './webhook';

/** Take this from your own login. It must never come from the model or from the page. */
const customer = { id: process.env.SHOP_CUSTOMER ?? 'cus_1' };

const name = z.string().min(1).max(100);
const chatBody = z.object({
  chat: name,
  turn: name,
  messages: z.array(z.object({ role: z.enum(['user', 'assistant']), content: z.string() })).min(1),
});
const answers = z.array(
  z.object({ question_id: name, selected_options: z.array(name), custom_text: z.string().optional() }),
);
const responseBody = z.object({
  chat: name,
  id: z.string(),
  answers: answers.optional(),
  confirm: z.boolean().optional(),
});

const sessionOf = (chat: string): string => `${customer.id}:${chat}`;

/** Serves the chat page, and gives its address. */
export function startShop(parleyUrl: string, port: number): Promise<string> {
  const parley = new Parley({ url: parleyUrl, key: process.env.PARLEY_KEY });
  const app = fastify();

  app.setErrorHandler((error, _request, reply) => {
    if (error instanceof ParleyError) return reply.code(error.status).send({ message: error.message });
    if (error instanceof z.ZodError) return reply.code(400).send({ message: z.prettifyError(error) });
    throw error;
  });

  void app.register(stripeWebhook, { parley });

  app.get('/', (_request, reply) => reply.type('text/html').send(readFileSync(join(__dirname, 'page.html'))));

  // The reply is lines of JSON: a card for each thing that waits for the customer, and then the agent's text.
  app.post('/chat', (request, reply) => {
    const { chat, turn, messages } = chatBody.parse(request.body);
    const lines = new PassThrough();
    const send = (line: object): void => void lines.write(`${JSON.stringify(line)}\n`);
    const hungUp = new AbortController();
    reply.raw.once('close', () => hungUp.abort());
    answer(parley, {
      sessionId: sessionOf(chat),
      turnId: turn,
      customer,
      messages,
      signal: hungUp.signal,
      onPending: (resource) =>
        send({
          card:
            'questions' in resource
              ? { id: resource.id, questions: resource.questions }
              : { id: resource.id, prompt: resource.prompt },
        }),
    })
      .then((text) => send({ text }))
      .catch((error: unknown) => hungUp.signal.aborted || console.error(error))
      .finally(() => lines.end());
    return reply.type('application/jsonl').send(lines);
  });

  app.post('/respond', async (request, reply) => {
    const { chat, id, answers, confirm } = responseBody.parse(request.body);
    const { session_id } = await (answers ? parley.clarifications : parley.actions).get(id);
    // This server may act for anybody, so it must check that the card is this customer's.
    if (session_id !== sessionOf(chat)) return reply.code(404).send({ message: 'There is no such card.' });
    const by = customer.id;
    if (answers) await parley.clarifications.answer(id, { answers, by });
    else await (confirm ? parley.actions.confirm(id, { by }) : parley.actions.decline(id, { by }));
    return {};
  });

  return app.listen({ host: '127.0.0.1', port });
}
