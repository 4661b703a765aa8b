import { withHost } from '../support/host';
import { unique, withParley } from '../support/parley';
import { folderWith, startWorker } from '../support/processes';
import { bodyFor, gate, openStream, TEXTS } from './support';

test('a worker killed with frames in flight repeats no answer, and the refreshes carry on', () => {
  const { held, release } = gate();
  const handle = ({ body }) => (body.reply_to === 'held' ? held : undefined);
  return withHost(handle, ({ url, secret, calls, received }) => {
    const web = { ...TEXTS, url, secret, refreshS: 300, timeoutS: 3 };
    const settings = { taskQueue: unique('queue'), channels: { web } };
    const cwd = folderWith({ 'parley.config.mjs': `export default ${JSON.stringify(settings)}` });
    return withParley(settings, { worker: false }, async (desk) => {
      const worker = await startWorker([], { cwd });
      const open = () => openStream(desk, bodyFor('web', { reply_to: 'held' }));
      const [answering, refreshing] = await Promise.all([open(), open()]);
      const sent = Promise.all([answering.finish('Here.'), refreshing.progress('Half.')]);
      await received(2);
      await worker.kill();
      release();
      await desk.startWorker();
      await sent;

      await refreshing.progress('Nearly.');
      await received(3);
      await refreshing.finish('Here.');
      expect(await answering.ended()).toMatchObject({ status: 'unknown_delivery', text: 'Here.' });
      expect(await refreshing.ended()).toMatchObject({ status: 'delivered', via: 'stream', refreshes: 1 });
      const textsOf = ({ stream_id }) =>
        calls.filter(({ body }) => body.stream_id === stream_id).map(({ body }) => body.text);
      expect([textsOf(answering), textsOf(refreshing)]).toEqual([['Here.'], ['Half.', 'Nearly.', 'Here.']]);
    });
  });
}, 120_000);
