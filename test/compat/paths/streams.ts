import { bodyFor } from '../../streams/support';
import { withParley } from '../../support/parley';
import { botChannel, chatWith, startWecom } from '../../wecom/support';
import { settings } from '../settings';
import { interruptions } from '../tape';

async function open(tape, channel = 'chat', fields = {}) {
  const stream = await tape.create('streams', bodyFor(channel, fields));
  await stream.has('workflowTaskCompleted');
  return stream;
}

const finished = (channel, text, wanted) => async (tape) => {
  const stream = await open(tape, channel);
  await stream.send('finish', { text });
  await stream.ends(wanted);
};

const detached = (channel, detach) => async (tape) => {
  const stream = await open(tape, channel);
  await detach(stream, tape.desk);
  await stream.rests('detached');
  await stream.send('finish', { text: 'It ships today.' });
  await stream.ends({ status: 'delivered', via: 'message' });
};

/** A message comes on a connection that the worker holds. */
const received = (options, answer) => async (tape) => {
  const wecom = await startWecom(['bot']);
  const channels = { bot: botChannel(wecom, 'bot', options) };
  await withParley(
    { agents: settings.agents, channels, onEvent() {} },
    { plugin: { ownChannels: ['bot'] } },
    async (desk) => {
      await wecom.until(() => wecom.isConnected('bot'));
      const chat = chatWith({ ...desk, wecom }, 'bot');
      chat.say('你好');
      const [{ id, workflow_id }] = await chat.streams(1);
      const stream = tape.on(desk).follow(workflow_id, `/v1/streams/${id}`);
      await answer?.(stream);
      await stream.ends('delivered');
      if (!options.agent) return;
      const children = await stream.has('startChildWorkflowExecutionInitiated');
      const run = children.find(({ workflowType }) => workflowType.name === 'parleySubagent');
      await tape.on(desk).follow(run.workflowId).ends('succeeded');
    },
  ).finally(() => wecom.close());
};

export default {
  'in-markdown-parts': finished('narrow', `\`\`\`\n${'a line of code\n'.repeat(20)}\`\`\``, 'delivered'),
  'in-parts': finished('narrow', 'word '.repeat(50), 'delivered'),
  'slot-refused': finished('chat', 'finish:refused', { status: 'delivered', via: 'message' }),
  'tried-and-failed': finished('chat', 'finish:retryable_failed', 'failed'),
  'unknown-delivery': finished('chat', 'finish:unknown_outcome', 'unknown_delivery'),
  'past-the-ceiling': detached('brief', () => {}),
  'refresh-refused': detached('chat', (stream) => stream.send('progress', { text: 'refresh:refused' })),
  'channel-detached': detached('dropped', (_stream, { api }) => api.post('/v1/channels/dropped/detach')),
  'answered-by-an-agent': received({ agent: 'brief' }),
  'answered-by-the-host': received({}, (stream) => stream.send('finish', { text: 'Hello' })),
  ...interruptions('open', open, 'stopped'),

  abandoned: async (tape) => (await open(tape, 'chat', { reply_timeout_s: 1 })).ends('abandoned'),

  async 'refreshed-and-delivered'(tape, { heard }) {
    const stream = await open(tape.on(heard), 'lively');
    await stream.send('progress', { text: 'Looking' });
    await stream.has('activityTaskCompleted', 3);
    await stream.rests('open');
    await stream.send('finish', { text: 'It ships today.' });
    await stream.ends({ status: 'delivered', via: 'stream' });
  },

  async 'continued-as-new-and-stopped'(tape) {
    const stream = await open(tape);
    await stream.outgrow();
    await stream.rests('open');
    await stream.send('stop');
    await stream.ends('stopped');
  },

  async 'reset-after-delivery'(tape) {
    const stream = await open(tape);
    await stream.send('finish', { text: 'It ships today.' });
    await stream.handle.result();
    await stream.reset();
    await stream.ends('unknown_delivery');
  },

  async 'by-an-operator'(tape) {
    const stream = await tape.start('parleyStream', bodyFor('narrow'));
    await stream.rests('open');
    await stream.handle.signal('finish', { text: 'word '.repeat(50) });
    await stream.ends('delivered');
  },
};
