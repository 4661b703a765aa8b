import { LoopbackTelegram } from '../../../examples/chat-approvals/stand-ins/telegram';
import { cardsId, cardsKey, chatId } from '../../../src/temporal/chat-ids';
import { hash } from '../../../src/temporal/hash';
import { FAST, mishapsIn, PUBLIC_URL } from '../../connectors/support';
import { eventually, withParley } from '../../support/parley';
import { settings } from '../settings';

const USER = '7';

/** Plays a path on a Parley of its own, whose channel `shop` is a Telegram bot. */
const onTelegram = (options, play) => async (given) => {
  const telegram = await new LoopbackTelegram(FAST).listen();
  const channels = { shop: { telegram: telegram.bot, rate: FAST, ...options } };
  const config = { ...settings, channels, publicUrl: PUBLIC_URL, database: given.desk.config.database };
  await withParley(config, { plugin: { ownChannels: ['shop'] } }, (desk) => {
    const tape = given.on(desk);
    const { taskQueue, parley } = desk;
    return play({
      tape,
      telegram,
      chat: tape.follow(chatId(taskQueue, { channel: 'shop', chat: USER })),
      state: tape.follow(`channel_${hash(taskQueue, 'shop')}`),
      streamOf: (update) => tape.follow(`str_${hash(taskQueue, 'slot', 'shop', `${USER}:${update}`)}`),
      shown: (text) => telegram.until(() => telegram.seen(USER).find((message) => message.text.includes(text))),
      async propose() {
        const body = { session_id: `shop:${USER}`, code: 'refund', arguments: {}, customer: { id: `shop:${USER}` } };
        const { id } = await parley.actions.create(body);
        return { id, cards: tape.follow(cardsId(cardsKey(taskQueue, id))) };
      },
    });
  }).finally(() => telegram.close());
};

/** Asks, takes a typed answer, proposes, takes a tap, and tells the outcome. */
async function converse({ telegram, shown }) {
  const update = telegram.say(USER, 'A refund, please');
  await telegram.until(() => telegram.seen(USER).some(({ buttons }) => buttons.Decline));
  telegram.say(USER, 'A-17');
  telegram.tap(USER, await shown('Refund it?'), 'Confirm');
  await telegram.until(() => telegram.seen(USER).some(({ text }) => text === 'Refunded'));
  return update;
}

async function resetAndTerminate(workflow) {
  await workflow.rests();
  await workflow.reset();
  await workflow.has('workflowTaskCompleted');
  await workflow.handle.terminate();
  await workflow.ends();
}

const members = [
  { handle: 'ada', agent: 'lead' },
  { handle: 'linus', agent: 'pausing' },
];

export default {
  'chat-with-an-agent-that-pauses': onTelegram({ agent: 'pausing' }, async (scene) => {
    await scene.streamOf(await converse(scene)).ends('delivered');
    await resetAndTerminate(scene.chat);
  }),

  'chat-with-a-room': onTelegram({ room: { routing: 'lead', lead_member_id: 'ada', members } }, async (scene) => {
    await converse(scene);
    await scene.chat.outgrow();
    await scene.chat.handle.cancel();
    await scene.chat.ends();
  }),

  'stream-whose-agent-speaks-after-its-slot': onTelegram(
    { agent: 'curious' },
    async ({ telegram, streamOf, shown }) => {
      const stream = streamOf(telegram.say(USER, 'Hello'));
      await telegram.until(() => telegram.seen(USER).some(({ buttons }) => buttons.Decline));
      telegram.say(USER, 'Because');
      await shown('One more');
      await stream.handle.signal('stop', {});
      await stream.ends('stopped');
    },
  ),

  'stream-reset-while-its-agent-runs': onTelegram({ agent: 'stuck' }, async ({ tape, telegram, streamOf }) => {
    const stream = streamOf(telegram.say(USER, 'Hello'));
    const [{ workflowExecution }] = await stream.has('childWorkflowExecutionStarted');
    await stream.reset();
    await stream.has('startChildWorkflowExecutionFailed');
    await tape.follow(workflowExecution.workflowId).handle.cancel();
    await stream.ends();
  }),

  'stream-throttled': onTelegram({ agent: 'brief' }, async ({ telegram, streamOf, shown }) => {
    mishapsIn(telegram, USER, ({ text }) =>
      text === 'Done' && !telegram.calls.some(({ throttled }) => throttled) ? { retryAfterS: 1 } : undefined,
    );
    const stream = streamOf(telegram.say(USER, 'Hello'));
    await shown('Done');
    await stream.ends('delivered');
  }),

  'cards-throttled-unknown-and-found': onTelegram({}, async ({ telegram, propose, shown }) => {
    mishapsIn(telegram, USER, ({ method }, earlier) =>
      method === 'sendMessage' ? [{ retryAfterS: 1 }, 'lose-reply'][earlier] : undefined,
    );
    const { cards } = await propose();
    const card = await shown('Refund it?');
    await cards.has('activityTaskCompleted', 3);
    await cards.rests();
    telegram.tap(USER, card, 'Confirm');
    await cards.ends();
  }),

  'cards-unknown-and-reminded': onTelegram({}, async ({ telegram, propose, shown }) => {
    mishapsIn(telegram, USER, ({ method }, earlier) =>
      method === 'sendMessage' && earlier === 0 ? 'lose-reply' : undefined,
    );
    const { cards } = await propose();
    telegram.tap(USER, await eventually(() => shown('Reminder'), 60_000), 'Confirm');
    await cards.ends();
  }),

  'cards-reset-and-terminated': onTelegram({}, async ({ propose, shown }) => {
    const { cards } = await propose();
    await shown('Refund it?');
    await resetAndTerminate(cards);
  }),

  'channel-state': onTelegram({}, async ({ state }) => {
    await eventually(() => state.handle.describe());
    await resetAndTerminate(state);
  }),

  links: onTelegram({}, async ({ tape, propose }) => {
    const { id } = await propose();
    async function link(ttl_s) {
      const { url } = await tape.desk.parley.links.create({ resource_id: id, subject: 'mia', ttl_s });
      return tape.follow(`link_${hash(tape.desk.taskQueue, url.split('/').at(-1))}`);
    }
    const [revoked, expired] = await Promise.all([link(3600), link(1)]);
    await revoked.keep('open');
    await revoked.handle.terminate();
    await revoked.ends();
    await expired.ends();
    await expired.reset();
    await expired.ends();
  }),
};
