import { inspect } from 'node:util';
import { CODES } from '../../examples/wecom-bot/loopback';
import { chatId } from '../../src/temporal/chat-ids';
import { gate } from '../streams/support';
import { eventsOf, signalled } from '../support/history';
import { receiver } from '../support/host';
import { eventually, operator, startParley, unique, workerLog } from '../support/parley';
import { botChannel, chatWith, message, SECRET, slot, startWecom, THINKING } from './support';

/** By chat: what its agent does, what befalls its frames, and what the agent was asked. */
const [scripts, mishaps, prompts] = [new Map(), new Map(), new Map()];
const heard = receiver();
let desk;

const pay = {
  code: 'pay',
  description: 'Pay',
  input: { type: 'object' },
  preview: () => 'Pay?',
  execute: () => ({ message: 'Paid.' }),
};

const helper = {
  actions: ['pay'],
  async run({ sessionId, prompt, resumed }) {
    const chat = sessionId.split(':')[1];
    prompts.set(chat, [...(prompts.get(chat) ?? []), prompt]);
    return scripts.has(chat) ? scripts.get(chat)(prompt, resumed) : `Re: ${prompt}`;
  },
};

beforeAll(async () => {
  const options = {
    plain: { agent: 'helper' },
    lively: { agent: 'helper', refreshS: 0.5, idleS: 30 },
    brief: { agent: 'helper', ceilingS: 2 },
    sparing: { agent: 'helper', refreshS: 0.2, idleS: 60, rate: { messages: 5, perS: 60 } },
    spent: { agent: 'helper', rate: { messages: 1, perS: 600 } },
    hosted: {},
    flaky: { agent: 'helper' },
    steady: { agent: 'helper' },
  };
  const bots = Object.keys(options);
  const wecom = await startWecom(bots, { refusesGroupPush: true, rate: { messages: 3, windowS: 2 } });
  wecom.mishap = (frame) => mishaps.get(frame.chat)?.(frame);
  const channels = Object.fromEntries(bots.map((bot) => [bot, botChannel(wecom, bot, options[bot])]));
  const config = { channels, actions: [pay], agents: { helper }, onEvent: heard.onEvent };
  desk = { wecom, ...(await startParley(config, { plugin: { ownChannels: bots } })) };
  await wecom.until(() => bots.every((bot) => wecom.isConnected(bot)));
});

afterAll(async () => {
  await desk.close();
  await desk.wecom.close();
});

function chat(bot, { script, mishap, group } = {}) {
  const opened = chatWith(desk, bot, { group });
  if (script) scripts.set(opened.id, script);
  if (mishap) mishaps.set(opened.id, mishap);
  return opened;
}

/** A chat whose bubble is thinking, and whose agent answers when the test says so. */
async function thinking(bot, options = {}) {
  const { hold, release } = gate();
  const opened = chat(bot, { ...options, script: hold });
  opened.say('hello');
  await eventually(() => expect(opened.frames('refresh')).not.toEqual([]));
  return { ...opened, answer: release };
}

test.concurrent('a fast answer replaces the placeholder, once for a message that comes twice', async () => {
  const user = chat('plain');
  const msgid = user.say('hello');
  user.say('hello', msgid);
  expect(await user.ended()).toMatchObject({ status: 'delivered', via: 'stream', stream_id: msgid });
  expect(user.frames('refresh').map(({ text }) => text)).toEqual([THINKING]);
  expect([user.seen(), prompts.get(user.id)]).toEqual([[slot('Re: hello')], ['hello']]);
});

test.concurrent('a slow answer is kept alive', async () => {
  const user = await thinking('lively');
  await eventually(() => expect(user.frames('refresh').length).toBeGreaterThan(4));
  expect(user.seen()).toEqual([slot(THINKING, 'thinking')]);
  user.answer('Here.');
  await user.sees(slot('Here.'));
  expect(user.frames('refresh').filter(({ errcode }) => errcode !== 0)).toEqual([]);
});

test.concurrent.each([
  ['a person', false, message],
  ['a group that refuses pushes', true, slot],
])('past the ceiling the bubble is closed, and the answer follows to %s', async (_title, group, arrivesAs) => {
  const { hold, release } = gate();
  const user = chat('brief', { script: hold, group });
  user.say('hello');
  await user.sees(slot('later'));
  release('Here.');
  expect(await user.ended()).toMatchObject({ status: 'delivered', via: 'message' });
  expect(user.seen()).toEqual([slot('later'), arrivesAs('Here.')]);
});

test.concurrent('a long Chinese answer arrives whole and in order, through the rate limit', async () => {
  const text = Array.from({ length: 3200 }, (_, line) => `第${line}行：你好，世界😀`).join('');
  let limited = false;
  const mishap = ({ kind }) =>
    kind === 'push' && !limited && (limited = true) ? { errcode: CODES.rateLimited } : undefined;
  const user = chat('plain', { script: () => text, mishap });
  user.say('hello');
  expect(await user.ended()).toMatchObject({ status: 'delivered', via: 'stream' });
  expect(user.seen().map(({ kind }) => kind)).toEqual(['stream', 'message', 'message', 'message', 'message']);
  expect(user.seen().every((bubble) => bubble.state === 'done' && bubble.text.isWellFormed())).toBe(true);
  expect(
    user
      .seen()
      .map((bubble) => bubble.text)
      .join(''),
  ).toBe(text);
});

test.concurrent.each([
  ['an empty answer', () => ' ', '（没有内容）'],
  ['an answer equal to the frame before it', () => THINKING, THINKING],
  ['an agent that fails', () => Promise.reject(new Error('down')), 'sorry'],
])('%s still closes the bubble', async (_title, script, shown) => {
  const user = chat('plain', { script });
  user.say('hello');
  expect((await user.ended()).status).toBe('delivered');
  expect(user.seen()).toEqual([slot(shown)]);
});

test.concurrent('two messages in one chat each get their own bubble, whichever is answered first', async () => {
  const { hold, release } = gate();
  const user = chat('plain', { script: (prompt) => (prompt === 'one' ? hold() : 'Second.') });
  user.say('one');
  await user.sees(slot(THINKING, 'thinking'));
  user.say('two');
  await user.sees(slot(THINKING, 'thinking'), slot('Second.'));
  release('First.');
  await user.sees(slot('First.'), slot('Second.'));
});

const IMAGE = { msgtype: 'image', image: { url: 'http://127.0.0.1:1/a', aeskey: 'k' } };
const text = (content) => ({ msgtype: 'text', text: { content } });

test.concurrent.each([
  ['a mention in a group', '@Helper\u2005在吗', true, '在吗'],
  ['a voice message', { msgtype: 'voice', voice: { content: '你好' } }, false, '你好'],
  ['an image', IMAGE, false, '[image]'],
  [
    'text with an image',
    { msgtype: 'mixed', mixed: { msg_item: [text('@Helper\u2005look'), IMAGE] } },
    true,
    'look\n[image]',
  ],
  ['a quotation', { ...text('why?'), quote: text('a\nb') }, false, '> a\n> b\n\nwhy?'],
])('%s reaches the agent as text, and is answered', async (_title, content, group, prompt) => {
  const user = chat('plain', { group });
  user.say(content);
  await user.sees(slot(`Re: ${prompt}`));
});

/** Has the agent make `request` in a chat whose rate lets no card through, and then quotes its prompt. */
async function quoteUnsentCard(request, prompt, reply) {
  const { held, release } = gate();
  const user = chat('spent', { script: async (_prompt, resumed) => (resumed ? 'Thanks.' : held.then(() => request)) });
  user.say('hello');
  await user.sees(slot(THINKING, 'thinking'));
  release();
  await signalled(desk, chatId(desk.taskQueue, { channel: 'spent', chat: user.id }), 'card');
  user.say({ ...text(reply), quote: text(prompt) });
  // A message gets its stream once it has been dealt with.
  await user.streams(2);
  expect(user.seen()).toEqual([slot(THINKING, 'thinking')]);
  const flow = request.ask ? desk.parley.clarifications : desk.parley.actions;
  return eventually(async () => flow.get((await flow.list({ session_id: `spent:${user.id}` })).items[0].id));
}

test.concurrent('a reply that quotes a question answers it, although its card still waits for the rate', async () => {
  const { response } = await quoteUnsentCard({ ask: { questions: [{ prompt: 'Which?' }] } }, 'Which?', 'A-7');
  expect(response.answers[0].custom_text).toBe('A-7');
});

test.concurrent('a yes that quotes the words of a card which still waits for the rate confirms nothing', async () => {
  const action = await quoteUnsentCard({ propose: { code: 'pay', arguments: {} } }, 'Pay?', 'yes');
  expect([action.status, action.processing]).toEqual(['awaiting_confirmation', undefined]);
});

test.concurrent('with no agent, the host is told of the message and finishes its stream', async () => {
  const group = chat('hosted', { group: true });
  const msgid = group.say('@Helper\u2005hello');
  const { data } = await eventually(() => {
    const told = heard.all().filter(({ type, data }) => type === 'channel.message' && data.message.msgid === msgid);
    expect(told).toHaveLength(1);
    return told[0];
  });
  expect(data).toMatchObject({ channel: 'hosted', text: 'hello', sender: 'ann', stream: { reply_to: group.id } });
  await desk.api.command(`/v1/streams/${data.stream.id}/progress`, { text: 'Here.' }, { 'idempotency-key': unique() });
  await group.sees(slot('Here.', 'thinking'));
  await desk.api.command(`/v1/streams/${data.stream.id}/finish`, { text: 'Here.' });
  await group.sees(slot('Here.'));
});

test.concurrent.each([846604, 846605, 846608])(
  'after error %i on the slot, the answer comes as a message',
  async (errcode) => {
    const user = chat('plain', { mishap: ({ kind }) => (kind === 'push' ? undefined : { errcode }) });
    user.say('hello');
    expect(await user.ended()).toMatchObject({ status: 'delivered', via: 'message' });
    expect(user.seen()).toEqual([message('Re: hello')]);
  },
);

test.concurrent.each([846607, 846609, 45009, 45011, 45033, 6000])(
  'after error %i, the final frame is tried again',
  async (errcode) => {
    let finals = 0;
    const user = chat('plain', {
      mishap: ({ kind }) => (kind === 'final' && ++finals === 1 ? { errcode } : undefined),
    });
    user.say('hello');
    expect(await user.ended()).toMatchObject({ status: 'delivered', via: 'stream' });
    expect(user.seen()).toEqual([slot('Re: hello')]);
  },
);

test.concurrent('an event runs no agent', async () => {
  const user = chat('plain');
  for (const event of ['enter_chat', 'feedback_event', 'template_card_event'])
    desk.wecom.notify('plain', user.id, event);
  user.say('hello');
  await user.sees(slot('Re: hello'));
  expect(prompts.get(user.id)).toEqual(['hello']);
});

test.concurrent('refreshes leave part of a chat’s rate to the answer', async () => {
  const user = await thinking('sparing');
  await eventually(() => expect(user.frames('refresh')).toHaveLength(4));
  const [{ workflow_id }] = await user.streams(1);
  await eventually(async () =>
    expect(
      (await eventsOf(desk, workflow_id)).filter((event) => event.activityTaskCompletedEventAttributes).length,
    ).toBeGreaterThan(4),
  );
  user.answer('Here.');
  await user.sees(slot('Here.'));
  expect(user.frames('refresh')).toHaveLength(4);
});

test.concurrent(
  'an agent that pauses closes its bubble with the question, and a typed number brings its answer',
  async () => {
    const ask = { questions: [{ prompt: '哪个尺码？', options: ['小', '大'] }] };
    const user = chat('plain', {
      script: (_prompt, resumed) =>
        resumed ? `已选：${resumed.outcome.answers[0].selected_labels}` : { text: '稍等。', ask },
    });
    user.say('换货');
    const shows = (...bubbles) => eventually(() => expect(user.seen()).toEqual(expect.arrayContaining(bubbles)));
    await shows(slot('稍等。\n\n哪个尺码？'), message(expect.stringContaining('> 1. 小\n> 2. 大')));
    user.say('2');
    await shows(slot('谢谢，已记录。'), message(expect.stringContaining('✅ 已回答。 大')), message('已选：大'));
    expect(user.seen()).toHaveLength(5);
  },
);

test.concurrent('an answer whose ack is lost shows once, and its status says that it may not have', async () => {
  const user = chat('plain', { mishap: ({ kind }) => (kind === 'final' ? { ack: 'lost' } : undefined) });
  user.say('hello');
  expect(await user.ended()).toMatchObject({ status: 'unknown_delivery', text: 'Re: hello' });
  expect([user.seen(), user.frames('final').length, user.frames('push')]).toEqual([[slot('Re: hello')], 1, []]);
});

test.concurrent('the late ack of a refresh is not taken for the answer’s', async () => {
  const { held, release } = gate();
  const mishap = ({ kind }) => {
    if (kind === 'refresh') return { ack: 'held', until: held };
    release();
    return kind === 'final' ? { ack: 'lost' } : undefined;
  };
  const user = await thinking('plain', { mishap });
  user.answer('Here.');
  expect((await user.ended()).status).toBe('delivered');
  expect(user.seen().filter(({ text }) => text === 'Here.')).toHaveLength(1);
  expect(user.seen().every(({ state }) => state === 'done')).toBe(true);
});

test.concurrent('a dropped connection is dialled again and detaches its own bot’s streams only', async () => {
  const [cutOff, untouched] = await Promise.all([thinking('flaky'), thinking('steady')]);
  desk.wecom.cut('flaky');
  await cutOff.sees(slot('later'));
  cutOff.answer('Here.');
  untouched.answer('Here.');
  expect(await cutOff.ended()).toMatchObject({ status: 'delivered', via: 'message' });
  expect(await untouched.ended()).toMatchObject({ status: 'delivered', via: 'stream' });
  expect([cutOff.seen(), untouched.seen()]).toEqual([[slot('later'), message('Here.')], [slot('Here.')]]);
  expect(inspect(workerLog, { depth: 8, maxArrayLength: null })).not.toContain(SECRET);
});

test.concurrent.each(['FirstWorkflowTask', 'LastWorkflowTask'])(
  'a Reset to the %s asks the agent no second time',
  async (type) => {
    const user = await thinking('plain');
    await eventually(() => expect(prompts.has(user.id)).toBe(true));
    await operator((await user.streams(1))[0].workflow_id).reset('--type', type);
    user.answer('Here.');
    await user.sees(slot('Here.'));
    expect(prompts.get(user.id)).toEqual(['hello']);
  },
);

test.concurrent('an operator who cancels the agent’s run leaves the person an apology', async () => {
  const user = await thinking('plain');
  await eventually(async () => {
    const { items } = await desk.parley.subagents.list({ session_id: `plain:${user.id}` });
    await operator(items[0].workflow_id).cancel();
  });
  await user.sees(slot('sorry'));
  user.answer('Too late.');
});
