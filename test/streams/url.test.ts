import { eventsOf } from '../support/history';
import { withHost } from '../support/host';
import { withParley } from '../support/parley';
import { bodyFor, openStream, TEXTS } from './support';

const SLOW = { ...TEXTS, refreshS: 300, maxAttempts: 2 };

/** Each stream's `reply_to` says how the host treats its `finish`. */
const FATES = {
  gone: (response) => ((response.statusCode = 410), { outcome: 'refused', message: 'No such slot' }),
  busy: (response) => void (response.statusCode = 429),
  broken: (response) => void (response.statusCode = 500),
  cut: (response) => void response.destroy(),
};

test('a channel given as a url gets each hook signed, and its replies are classified', () =>
  withHost(
    ({ body }, response) => (body.hook === 'finish' ? FATES[body.reply_to]?.(response) : undefined),
    ({ url, secret, calls, unsigned, received }) => {
      const channels = { web: { ...SLOW, url, secret }, brief: { ...SLOW, url, secret, ceilingS: 0.2 } };
      return withParley({ channels }, {}, async (desk) => {
        const callsOf = ({ stream_id }) => calls.filter(({ body }) => body.stream_id === stream_id);
        const answer = async (reply_to) => {
          const stream = await openStream(desk, bodyFor('web', { reply_to }));
          await stream.finish('Here.');
          return [(await stream.ended()).status, ...callsOf(stream).map(({ body }) => body.hook)].join(' ');
        };
        expect(await Promise.all(['ann', 'gone', 'busy', 'broken', 'cut'].map(answer))).toEqual([
          'delivered finish',
          'delivered finish send',
          'failed finish finish',
          'unknown_delivery finish',
          'unknown_delivery finish',
        ]);

        const stream = await openStream(desk, bodyFor('web'));
        await stream.progress('Half.');
        const [{ body, headers }] = await received(1, (call) => call.body.hook === 'refresh');
        expect(body).toEqual({
          ...stream.body,
          hook: 'refresh',
          text: 'Half.',
          idempotency_key: headers['idempotency-key'],
        });

        const brief = await openStream(desk, bodyFor('brief'));
        await brief.reaches('detached');
        expect(callsOf(brief).map(({ body }) => [body.hook, body.text])).toEqual([
          ['finish', 'later'],
          ['invalidate', undefined],
        ]);
        expect(unsigned).toEqual([]);
        const [{ workflowExecutionStartedEventAttributes: started }] = await eventsOf(desk, brief.workflow_id);
        expect(started.input.payloads.map(({ data }) => Buffer.from(data).toString()).join()).not.toContain(secret);
      });
    },
  ));
