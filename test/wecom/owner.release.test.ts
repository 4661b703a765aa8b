import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { WebSocket } from 'ws';
import { ServedChannel } from '../../src/activities/connectors/served-channel';
import { connectorChannel } from '../../src/config/connectors';
import { gate } from '../streams/support';
import { eventually, unique, withParley, workerLog } from '../support/parley';
import { folderWith, parley, startWorker } from '../support/processes';
import { botChannel, chatWith, message, SECRET, slot, startWecom, THINKING } from './support';

const OWNER = { plugin: { ownChannels: ['bot'] } };
const echo = { run: ({ prompt }) => `Re: ${prompt}` };

const hasState = ({ api }, name, state) =>
  eventually(async () => expect((await api.get(`/v1/channels/${name}`)).body).toMatchObject(state));

async function withWecom(options, use) {
  const wecom = await startWecom(['bot'], options);
  try {
    await use(wecom, (more) => ({ bot: botChannel(wecom, 'bot', more) }));
  } finally {
    await wecom.close();
  }
}

test.concurrent(
  'a killed owner leaves no bubble hanging, and its agent is not asked again',
  () =>
    withWecom({}, async (wecom, channelsWith) => {
      const settings = { taskQueue: unique('queue'), channels: channelsWith({ agent: 'helper', timeoutS: 6 }) };
      const cwd = folderWith({
        'parley.config.mjs': `
        import { appendFileSync } from 'node:fs';
        const run = ({ prompt }) => (appendFileSync('asked', prompt + '\\n'), prompt === 'slow' ? new Promise(() => {}) : 'Here.');
        export default { ...${JSON.stringify(settings)}, agents: { helper: { run } } };`,
      });
      const asked = () => readFileSync(join(cwd, 'asked'), 'utf8').trim().split('\n').sort();
      await withParley({ taskQueue: settings.taskQueue }, { worker: false }, async (desk) => {
        const [waiting, inFlight] = [1, 2].map(() => chatWith({ wecom, ...desk }, 'bot'));
        const first = await startWorker(['--channel', 'bot'], { cwd });
        await wecom.until(() => wecom.isConnected('bot'));
        const msgid = waiting.say('slow');
        await waiting.sees(slot(THINKING, 'thinking'));
        await eventually(() => expect(asked()).toEqual(['slow']));
        wecom.mishap = ({ kind, chat }) => (kind === 'final' && chat === inFlight.id ? { ack: 'lost' } : undefined);
        inFlight.say('quick');
        await inFlight.sees(slot('Here.'));

        await first.kill();
        const second = await startWorker(['--channel', 'bot'], { cwd });
        await wecom.until(() => wecom.dials.length === 2);
        waiting.say('slow', msgid);

        await waiting.sees(slot('later'), message('sorry'));
        expect((await inFlight.ended()).status).toBe('unknown_delivery');
        expect([inFlight.seen(), asked()]).toEqual([[slot('Here.')], ['quick', 'slow']]);
        expect((await second.stop()).code).toBe(0);
      });
    }),
  120_000,
);

test.concurrent('wrong credentials stop the worker with a line that says so', () =>
  withWecom({}, async (wecom) => {
    const bot = { wecom: { botId: 'bot', secret: 'a wrong secret', wsUrl: wecom.url } };
    const cwd = folderWith({
      'parley.config.mjs': `export default ${JSON.stringify({ taskQueue: unique(), channels: { bot } })}`,
    });
    const { code, stdout, stderr } = await parley(['worker', '--channel', 'bot'], { cwd }).exited;
    expect(code).toBe(1);
    expect(stderr).toMatch(/WeCom channel "bot" was not let in\. Check its botId and secret\..*853000/);
    expect(stdout + stderr).not.toContain('a wrong secret');
    expect(wecom.dials).toEqual(['bot']);
  }),
);

test.concurrent('an evicted owner says so, does not fight back, and leaves the frames to the new one', () =>
  withWecom({}, (wecom, channelsWith) => {
    const { hold, release } = gate();
    const helper = { run: (ctx) => (ctx.prompt === 'slow' ? hold() : echo.run(ctx)) };
    const settings = { taskQueue: unique('queue'), channels: channelsWith({ agent: 'helper' }), agents: { helper } };
    return withParley(settings, OWNER, async (first) => {
      const [before, after] = [1, 2].map(() => chatWith({ wecom, ...first }, 'bot'));
      await wecom.until(() => wecom.isConnected('bot'));
      before.say('slow');
      await before.sees(slot(THINKING, 'thinking'));

      const cwd = folderWith({
        'parley.config.mjs': `export default { ...${JSON.stringify(settings)}, agents: { helper: { run: ${echo.run} } } };`,
      });
      const second = await startWorker(['--channel', 'bot'], { cwd });
      await eventually(() =>
        expect(workerLog).toContainEqual(
          expect.objectContaining({ level: 'ERROR', message: expect.stringContaining('"bot" was evicted') }),
        ),
      );
      release('Here.');
      after.say('hello');
      await Promise.all([before.sees(slot('later'), message('Here.')), after.sees(slot('Re: hello'))]);
      expect(wecom.dials).toHaveLength(2);
      await hasState(first, 'bot', { connected: true });
      await second.stop();
      await hasState(first, 'bot', { connected: false, reason: 'Its owner has stopped.' });
    });
  }),
);

test.concurrent('a bot that a stranger has evicted shows as not connected, and says why', () =>
  withWecom({}, (wecom, channelsWith) =>
    withParley({ channels: { taken: channelsWith().bot } }, { plugin: { ownChannels: ['taken'] } }, async (desk) => {
      await hasState(desk, 'taken', { platform: 'wecom', connected: true });
      const stranger = new WebSocket(wecom.url);
      await once(stranger, 'open');
      stranger.send(
        JSON.stringify({ cmd: 'aibot_subscribe', headers: { req_id: 'r' }, body: { bot_id: 'bot', secret: SECRET } }),
      );
      await hasState(desk, 'taken', { connected: false, reason: expect.stringContaining('evicted') });
    }),
  ),
);

test.concurrent('an owner that starts while WeCom is away keeps dialling, and tries each of its secrets', () =>
  withWecom({}, (wecom) => {
    wecom.down = true;
    const bot = { wecom: { botId: 'bot', secret: ['not yet in use', SECRET], wsUrl: wecom.url }, agent: 'echo' };
    return withParley(
      { channels: { away: bot }, agents: { echo } },
      { plugin: { ownChannels: ['away'] } },
      async (desk) => {
        await hasState(desk, 'away', { connected: false, reason: expect.stringContaining('no connection') });
        await eventually(() =>
          expect(
            workerLog.filter(({ message }) => message.includes('"away" has no connection')).length,
          ).toBeGreaterThan(1),
        );
        wecom.down = false;
        await wecom.until(() => wecom.isConnected('bot'));
        wecom.say('bot', 'ann', 'hello');
        await eventually(() => expect(wecom.seen('ann')).toEqual([slot('Re: hello')]));
      },
    );
  }),
);

test.concurrent('an answer is not lost to a slot that WeCom has silently dropped', () =>
  withWecom({ quietS: 0.5 }, (wecom, channelsWith) => {
    const { hold, release } = gate();
    const channels = channelsWith({ agent: 'helper', refreshS: 0.2, idleS: 0.4 });
    return withParley({ channels, agents: { helper: { run: hold } } }, OWNER, async (desk) => {
      const user = chatWith({ wecom, ...desk }, 'bot');
      wecom.mishap = ({ kind }) => (kind === 'refresh' && user.seen().length > 0 ? { errcode: 846607 } : undefined);
      await wecom.until(() => wecom.isConnected('bot'));
      user.say('hello');
      await wecom.until(() => ['dropped', 'done'].includes(user.seen()[0]?.state));
      release('Here.');
      expect(await user.ended()).toMatchObject({ status: 'delivered', via: 'message' });
      expect(user.seen().slice(1)).toEqual([message('Here.')]);
    });
  }),
);

test.concurrent('when no stream can be opened, the sender is asked to try again', () =>
  withWecom({}, (wecom, channelsWith) => {
    const channels = channelsWith();
    return withParley({ channels }, { worker: false }, async ({ parley, temporal, config, taskQueue }) => {
      await temporal.connection.close();
      const log = { info() {}, warn() {}, error: jest.fn() };
      const owner = new ServedChannel(
        connectorChannel(config, 'bot'),
        { parley, log, serve: async () => {} },
        { set() {} },
      );
      await owner.start(taskQueue);
      wecom.say('bot', 'ann', 'hello');
      await wecom.until(() => wecom.seen('ann').length > 0);
      await owner.stop();
      expect(wecom.seen('ann')).toEqual([slot(expect.stringContaining('请稍后重试'))]);
      expect(log.error).toHaveBeenCalledTimes(1);
    });
  }),
);
