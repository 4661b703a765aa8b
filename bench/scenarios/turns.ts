import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { ask } from '../cycles';
import { atMost, growth, median, repeat, show, timed, type Figure } from '../measure';
import { Child } from '../processes';
import type { Reply, Rest } from '../rest';
import type { Rig } from '../rig';

const config = join(__dirname, 'turns.config.mjs');
const JITI = join(__dirname, '../../node_modules/jiti/lib/jiti-cli.mjs');

/** A turn costs about 0.2 s of CPU until it pauses, and its question is read again after 15 s and 75 s. */
const PAUSED = { rooms: 6, threads: 50 };
const MAX_LOOKS = 60;
const POSTS = 10_000;

function createRoom(api: Rest, agent: string): Promise<Reply> {
  return api.post('/v1/rooms', {
    name: 'Bench',
    turn_timeout_s: 3600,
    members: ['ada', 'linus'].map((handle) => ({ handle, agent })),
  });
}

function post(api: Rest, room: Reply, text: string, more = {}): Promise<Reply> {
  return api.post(`/v1/rooms/${room.id}/messages`, { text, by: 'kim', ...more });
}

/** Waits until `count` events of a kind have followed the `seq` `after`. */
async function logged(api: Rest, room: Reply, kind: string, count: number, after = 0): Promise<void> {
  while (count > 0) {
    const { items } = await api.get(`/v1/rooms/${room.id}/events?after=${after}&wait=60`);
    if (items.length === 0)
      throw new Error(`${room.id} logged nothing for a minute, with ${count} of ${kind} to come.`);
    count -= items.filter((event) => event.kind === kind).length;
    after = items.at(-1)?.seq ?? after;
  }
}

/** What a worker holds once `fill` has added `rooms` rooms, each with a question for each of its threads. */
async function weigh(
  rig: Rig,
  taskQueue: string,
  fill: (api: Rest) => Promise<unknown>,
): Promise<Record<'mib' | 'activities' | 'children', number>> {
  const env = { TEMPORAL_ADDRESS: rig.address, PARLEY_DATABASE_URL: rig.database };
  const worker = new Child(
    process.execPath,
    // Like `parley worker`, it takes no stack trace for each promise.
    ['--expose-gc', '--stack-trace-limit=0', JITI, join(__dirname, 'turns-worker.ts'), taskQueue],
    rig.folder,
    env,
  );
  const [{ api, child }] = await Promise.all([rig.startApi({ config, taskQueue }), worker.printed(/worker is ready/)]);
  /** A waiting turn reads its question now and then, so this takes the quietest of a few looks. */
  const sample = async (rooms: number): Promise<{ activities: number; heap: number }> => {
    const looks: { activities: number; heap: number }[] = [];
    for (let look = 0; look < MAX_LOOKS && (looks.length < 3 || looks.at(-1)?.activities !== 0); look++) {
      await pause(500);
      const [, cached = 0, activities = NaN, heap = NaN] = (
        await worker.ask(/cached (\d+) activities (\d+) heap (\d+)/)
      ).map(Number);
      if (cached >= rooms * (PAUSED.threads + 1)) looks.push({ activities, heap });
    }
    if (looks.length === 0) throw new Error(`The worker of "${taskQueue}" never cached all of its workflows.`);
    return {
      activities: Math.min(...looks.map(({ activities }) => activities)),
      heap: Math.min(...looks.map(({ heap }) => heap)),
    };
  };
  await fill(api);
  const warm = await sample(1);
  const ms = await timed(() => repeat(PAUSED.rooms, PAUSED.rooms, () => fill(api)));
  console.error(`${taskQueue}: filled ${PAUSED.rooms} rooms in ${show(ms / 1000)} s`);
  const { activities, heap } = await sample(PAUSED.rooms + 1);
  const children = spawnSync('pgrep', ['-P', String(worker.pid)], { encoding: 'utf8' })
    .stdout.split('\n')
    .filter(Boolean).length;
  await Promise.all([worker.stop(), child.stop()]);
  return { mib: (heap - warm.heap) / 2 ** 20, activities, children };
}

export async function paused(rig: Rig): Promise<Figure[]> {
  const turns = await weigh(rig, 'paused', async (api) => {
    const room = await createRoom(api, 'asks');
    await repeat(PAUSED.threads, 10, () => post(api, room, '@ada'));
    await logged(api, room, 'turn.waiting', PAUSED.threads);
  });
  const apart = await weigh(rig, 'apart', async (api) => {
    const room = await createRoom(api, 'passes');
    await repeat(PAUSED.threads, 10, () => post(api, room, 'A note', { scheduled: true }));
    await repeat(PAUSED.threads, 1, () => ask(api));
  });
  const count = (PAUSED.rooms * PAUSED.threads).toLocaleString('en');
  return [
    {
      work: `${count} paused turns: activities and child processes held`,
      measured: `${turns.activities} and ${turns.children}`,
      target: 'none',
      met: turns.activities + turns.children === 0,
    },
    atMost(
      `Worker heap: ${count} paused turns against as many questions and their rooms`,
      1,
      growth(turns.mib, apart.mib, 'MiB'),
    ),
  ];
}

/** Milliseconds from an agent giving its first piece to a reader having it. */
async function firstPieceMs(writer: Rest, reader: Rest): Promise<number> {
  const room = await createRoom(writer, 'stamps');
  const { body } = await fetch(`${reader.url}/v1/rooms/${room.id}/events?drafts=true`, {
    headers: { accept: 'text/event-stream' },
  });
  const posted = post(writer, room, '@ada');
  let [text, tookMs] = ['', Infinity];
  for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const [, stamp] = /event: draft\n.*"text":"(\d+)/.exec((text += chunk)) ?? [];
    if (stamp) tookMs = Math.min(tookMs, Date.now() - Number(stamp));
    if (text.includes('room.activity')) break;
  }
  await posted;
  return tookMs;
}

export async function drafts(rig: Rig): Promise<Figure[]> {
  const [{ api }, { api: reader }] = await Promise.all([rig.deploy({ config }), rig.startApi({ config })]);
  const p50 = median(await repeat(21, 1, () => firstPieceMs(api, reader)));

  const eventsFor = async (pieces: number): Promise<number> => {
    const room = await createRoom(api, 'counts');
    const length = async (): Promise<number> => {
      await pause(500);
      return (await rig.temporal.workflow.getHandle(room.workflow_id).describe()).historyLength;
    };
    const before = await length();
    await post(api, room, `@ada ${pieces}`);
    await logged(api, room, 'room.activity', 1);
    return (await length()) - before;
  };
  return [
    {
      work: 'First piece of a reply to a reader on another API process, p50',
      measured: `${show(p50)} ms`,
      target: 'at most 300 ms',
      met: p50 <= 300,
    },
    atMost(
      'History of a reply of 2,000 pieces against one',
      1,
      growth(await eventsFor(2000), await eventsFor(1), 'events'),
    ),
  ];
}

export async function longTurn(rig: Rig): Promise<Figure[]> {
  const { api } = await rig.deploy({ config });
  const room = await createRoom(api, 'endless');
  await post(api, room, '@ada');
  let refused = 0;
  const ms = await timed(() =>
    repeat(POSTS, 32, (index) => post(api, room, `Note ${index}`, { scheduled: true }).catch(() => refused++)),
  );
  await api.post(`/v1/rooms/${room.id}/stop`);

  const kinds: string[] = [];
  for (let after = 0; !kinds.includes('turn.cancelled');) {
    const { items } = await api.get(`/v1/rooms/${room.id}/events?after=${after}&limit=1000&wait=60`);
    kinds.push(...items.map(({ kind }) => kind));
    after = items.at(-1)?.seq ?? after;
  }
  const taken = kinds.filter((kind) => kind === 'message.user').length - 1;
  const unbroken = kinds.filter((kind) => kind.startsWith('turn.')).join() === 'turn.started,turn.cancelled';
  return [
    {
      work: '10,000 posts to a room during one turn',
      measured: `${taken} logged and ${refused} refused, in ${show(ms / 1000)} s; the turn ${unbroken ? 'ran on' : 'was lost'}`,
      target: 'all logged, and the turn runs on',
      met: taken === POSTS && unbroken,
    },
  ];
}
