import { setTimeout as pause } from 'node:timers/promises';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { hash } from '../../src/temporal/hash';
import { eventually, unique, withParley } from '../support/parley';
import { folderWith, startWorker } from '../support/processes';

test('an idle owner sends no heartbeat for half a minute, and is still missed within 25 s of its death', async () => {
  const telegram = await new LoopbackTelegram().listen();
  const config = { taskQueue: unique('queue'), channels: { shop: { telegram: telegram.bot } } };
  const cwd = folderWith({ 'parley.config.mjs': `export default ${JSON.stringify(config)};` });
  await withParley(config, { worker: false }, async ({ api, temporal }) => {
    const state = async () => (await api.get('/v1/channels/shop')).body;
    const owner = await startWorker(['--channel', 'shop'], { cwd });
    await eventually(async () => expect((await state()).connected).toBe(true));
    for (const until = Date.now() + 35_000; Date.now() < until; await pause(1000))
      expect((await state()).connected).toBe(true);
    const { raw } = await temporal.workflow.getHandle(`channel_${hash(config.taskQueue, 'shop')}`).describe();
    expect(Date.now() / 1000 - Number(raw.pendingActivities[0].lastHeartbeatTime.seconds)).toBeGreaterThan(30);

    await owner.kill();
    const killedAt = Date.now();
    await eventually(async () => expect((await state()).connected).toBe(false), 28_000);
    const next = await startWorker(['--channel', 'shop'], { cwd });
    await eventually(async () => expect((await state()).connected).toBe(true));
    expect(Math.abs(Date.parse((await state()).last_gap.from) - killedAt)).toBeLessThan(12_000);
    const stoppingAt = Date.now();
    await next.stop();
    expect(Date.now() - stoppingAt).toBeLessThan(5000);
  }).finally(() => telegram.close());
}, 150_000);
