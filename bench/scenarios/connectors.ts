import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { median, quantile, repeat, show, type Figure } from '../measure';
import type { Reply, Rest } from '../rest';
import type { Rig } from '../rig';

interface Rate {
  messages: number;
  perS: number;
}

const TELEGRAM: Rate = { messages: 1, perS: 1 };
/** At Telegram's own rate the burst would take nearly four minutes, so the platform and Parley are both given this. */
const FIVE_TIMES_TELEGRAM: Rate = { messages: 1, perS: 0.2 };
const CARDS = { warmUp: 20, measured: 60, burst: 200 };
const BURST_LIMIT_MS = 240_000;

async function withTelegram<T>(
  rig: Rig,
  rate: Rate,
  use: (api: Rest, telegram: LoopbackTelegram) => Promise<T>,
): Promise<T> {
  const telegram = await new LoopbackTelegram(rate).listen();
  const env = { BENCH_TELEGRAM: JSON.stringify(telegram.bot), BENCH_RATE: JSON.stringify(rate) };
  const options = { config: join(__dirname, 'connectors.config.mjs'), env };
  const worker = rig.parley(['worker', '--channel', 'shop'], options);
  try {
    const [{ api }] = await Promise.all([rig.startApi(options), worker.printed(/worker is ready/)]);
    return await use(api, telegram);
  } finally {
    await worker.stop();
    await telegram.close();
  }
}

function ask(api: Rest, chat: number, number: number): Promise<Reply> {
  const questions = [{ prompt: `Question ${number}?`, options: ['Yes', 'No'] }];
  return api.post('/v1/clarifications', { session_id: `s-${number}`, to: [`user:tg-${chat}`], questions });
}

export function cardLatency(rig: Rig): Promise<Figure[]> {
  return withTelegram(rig, TELEGRAM, async (api, telegram) => {
    const all = await repeat(CARDS.warmUp + CARDS.measured, 1, async (number) => {
      const { created_at } = await ask(api, number + 1, number);
      const { sentAt } = await telegram.until(() => telegram.seen(String(number + 1))[0]);
      return sentAt - Date.parse(created_at);
    });
    const delays = all.slice(CARDS.warmUp);
    const measured = `${show(median(delays))} ms at p50, ${show(quantile(delays, 0.95))} ms at p95`;
    return [
      { work: 'From a question to its card', measured, target: 'at most 1 s at p50', met: median(delays) <= 1000 },
    ];
  });
}

export function cardBurst(rig: Rig): Promise<Figure[]> {
  return withTelegram(rig, FIVE_TIMES_TELEGRAM, async (api, telegram) => {
    const began = Date.now();
    await repeat(CARDS.burst, 20, (number) => ask(api, 1, number));
    await Promise.race([
      telegram.until(() => telegram.messages.length >= CARDS.burst),
      pause(BURST_LIMIT_MS, undefined, { ref: false }),
    ]);
    const different = new Set(telegram.messages.map(({ text }) => text)).size;
    const repeated = telegram.messages.length - different;
    const tooFast = telegram.calls.filter(({ throttled }) => throttled).length;
    return [
      {
        work: `${CARDS.burst} cards to one chat that takes 5 a second`,
        measured: `${different} arrived in ${show((Date.now() - began) / 1000)} s; ${repeated} repeated; ${tooFast} over the rate`,
        target: 'all arrive, none over the rate',
        met: different === CARDS.burst && repeated === 0 && tooFast === 0,
      },
    ];
  });
}
