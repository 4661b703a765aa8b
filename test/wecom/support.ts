import { LoopbackWecom } from '../../examples/wecom-bot/loopback';
import { eventually, unique } from '../support/parley';

export const THINKING = '🤔 思考中...';
export const SECRET = 'loopback secret';

export const slot = (text, state = 'done') => ({ kind: 'stream', text, state });
export const message = (text) => ({ kind: 'message', text, state: 'done' });

export const startWecom = (botIds, options = {}) =>
  LoopbackWecom.start({ bots: Object.fromEntries(botIds.map((id) => [id, SECRET])), ...options });

/** A channel on the loopback server. Its limits are out of a loaded machine's reach, unless a test is about them. */
export const botChannel = (wecom, botId, options = {}) => ({
  wecom: { botId, secret: SECRET, wsUrl: wecom.url },
  ceilingText: 'later',
  apologyText: 'sorry',
  ...options,
});

/** One chat with a bot, whose channel has the bot's id as its name. */
export function chatWith({ wecom, parley }, bot, { group = false } = {}) {
  const id = unique(group ? 'group' : 'user');
  const streams = (count) =>
    eventually(async () => {
      const { items } = await parley.streams.list({ session_id: `${bot}:${id}` });
      expect(items).toHaveLength(count);
      return items;
    });
  return {
    id,
    streams,
    say: (content, msgid = undefined) => wecom.say(bot, group ? 'ann' : id, content, { group: group ? id : '', msgid }),
    seen: () => wecom.seen(id),
    sees: (...bubbles) => eventually(() => expect(wecom.seen(id)).toEqual(bubbles), 45_000),
    frames: (kind) => wecom.frames.filter((frame) => frame.chat === id && frame.kind === kind),
    ended: async () => parley.streams.get((await streams(1))[0].id, { waitS: 45 }),
  };
}
