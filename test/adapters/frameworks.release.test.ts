import { join } from 'node:path';
import { z } from 'zod';
import { BY, createShop } from '../actions/support';
import { eventually, sharedParley, unique } from '../support/parley';
import { folderWith, Process } from '../support/processes';

jest.setTimeout(240_000);

const shop = createShop();
const input = z.object({ order_id: z.string(), amount: z.number().multipleOf(0.01), note: z.string().optional() });
const desk = sharedParley({ actions: [{ ...shop.actions[0], input }] });

const AI_SDK_7 = join(process.env.PARLEY_TEST_TOOLS, 'ai-sdk-7');
const NO_TRACING = { OPENAI_AGENTS_DISABLE_TRACING: '1', LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false' };

/** `control` is how often the framework's own approval pays when resumed twice. The manual gives these figures. */
const FRAMEWORKS = [
  { title: 'the AI SDK 6', framework: 'ai-sdk', control: { inSequence: 2, atOnce: 2 } },
  {
    title: 'the AI SDK 7',
    framework: 'ai-sdk',
    folder: AI_SDK_7,
    control: { inSequence: 2, atOnce: 2 },
  },
  { title: 'OpenAI Agents', framework: 'openai-agents', control: { inSequence: 2, atOnce: 2 } },
  { title: 'LangChain', framework: 'langchain', checkpoints: true, control: { inSequence: 1, atOnce: 2 } },
];

for (const { title, framework, folder, checkpoints, control } of FRAMEWORKS) {
  describe(title, () => {
    function startAgent(cwd, job) {
      const args = [join(__dirname, 'agents/main.mjs'), JSON.stringify({ framework, url: desk.url, ...job })];
      const child = new Process(process.execPath, args, { cwd, env: { ...NO_TRACING, AI_SDK_FOLDER: folder } });
      const reported = async (event, sessionId = '') =>
        JSON.parse((await child.printed(new RegExp(`^(.*${sessionId}.*"event":"${event}".*)\\n`, 'm')))[1]);
      return Object.assign(child, { reported });
    }

    test('killed at the question, at the confirmation and after the refund, it asks once and pays once', async () => {
      const cwd = folderWith();
      const styles = ['same', 'reworded', ...(checkpoints ? ['resumed'] : [])];
      const chats = styles.map((style) => ({ style, sessionId: unique(), order: shop.order() }));

      /** Starts the agent for the `life`th time, and gives what each conversation reports for `event`. */
      async function live(life, event) {
        const conversations = chats.map(({ style, sessionId, order }) => {
          const words = style === 'reworded' ? `wording ${life}` : 'wording 1';
          const calls = [
            { name: 'ask_user', args: { questions: [{ prompt: `Why (${words})?` }] } },
            { name: 'refund', args: { order_id: order.id, amount: 19.99, note: words } },
          ];
          return { sessionId, calls, resume: style === 'resumed' && life > 1, hangAtTheEnd: life === 3 };
        });
        const agent = startAgent(cwd, { conversations });
        return { agent, reports: await Promise.all(chats.map(({ sessionId }) => agent.reported(event, sessionId))) };
      }
      const idsOf = ({ reports }) => reports.map(({ id }) => id);

      const first = await live(1, 'pending');
      await first.agent.kill();
      // The customer answers while the agent is dead.
      const answers = [{ question_id: 'q1', custom_text: 'Broken' }];
      await Promise.all(idsOf(first).map((id) => desk.parley.clarifications.answer(id, { answers })));

      const second = await live(2, 'awaiting_confirmation');
      await second.agent.kill();

      const third = await live(3, 'awaiting_confirmation');
      expect(idsOf(third)).toEqual(idsOf(second));
      await Promise.all(idsOf(third).map((id) => desk.parley.actions.confirm(id, BY)));
      await Promise.all(chats.map(({ sessionId }) => third.agent.reported('results', sessionId)));
      expect((await third.agent.kill()).signal).toBe('SIGKILL');

      const last = await live(4, 'results');
      expect(await last.agent.exited).toMatchObject({ code: 0 });
      for (const [index, { style, sessionId, order }] of chats.entries()) {
        const [asked, refunded] = last.reports[index].results;
        expect(asked).toMatchObject({
          id: idsOf(first)[index],
          status: 'answered',
          answers: [{ custom_text: 'Broken' }],
        });
        expect(refunded).toMatchObject({ id: idsOf(second)[index], status: 'succeeded' });
        expect([asked.recovered, asked.asked?.questions[0].prompt, refunded.proposed?.arguments.note]).toEqual(
          style === 'reworded' ? [true, 'Why (wording 1)?', 'wording 2'] : [undefined, undefined, undefined],
        );
        expect(order.ledger).toHaveLength(1);
        for (const flow of [desk.parley.clarifications, desk.parley.actions]) {
          await eventually(async () => expect((await flow.list({ session_id: sessionId })).items).toHaveLength(1));
        }
      }
    });

    // One process serves both halves, since starting a framework is most of the cost.
    test("a model can correct its arguments and pays once, while the framework's own approval can pay twice", async () => {
      const [sessionId, order] = [unique(), shop.order()];
      const sloppy = { name: 'refund', args: { order_id: order.id, amount: '19.99', note: null } };
      const calls = [
        { name: 'refund', args: { amount: 'all' } },
        { name: 'refund', args: { order_id: 2 ** 53, amount: 1 } },
        sloppy,
      ];
      // The same turn runs twice at once, as in the control.
      const agent = startAgent(folderWith(), { conversations: Array(2).fill({ sessionId, calls }), withControl: true });
      const { id } = await agent.reported('awaiting_confirmation');
      await Promise.all([desk.parley.actions.confirm(id, BY), desk.parley.actions.confirm(id, BY)]);
      expect((await agent.reported('results')).results).toMatchObject([
        { status: 'error', instruction: expect.stringContaining('arguments.order_id') },
        { status: 'error', instruction: expect.stringContaining('too many digits') },
        { status: 'succeeded' },
      ]);
      expect(await agent.reported('control')).toMatchObject({
        inSequence: { beforeApproval: 0, paid: control.inSequence },
        atOnce: { beforeApproval: 0, paid: control.atOnce },
      });
      expect(order.callsTo('execute')).toHaveLength(1);
      expect(order.calls.at(-1).args).toEqual({ order_id: order.id, amount: 19.99 });
    });
  });
}
