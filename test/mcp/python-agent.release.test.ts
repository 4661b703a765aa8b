import { join } from 'node:path';
import { unique, withParley } from '../support/parley';
import { Process, ROOT } from '../support/processes';
import { idOf } from './support';

const PYTHON = join(process.env.PARLEY_TEST_TOOLS, 'python/bin/python');

test('the Python agent, killed and reworded, asks once and pays once', async () => {
  const { default: config } = await import('../../examples/python-agent/parley.config.mjs');
  const execute = jest.fn(config.actions[0].execute);
  await withParley({ actions: [{ ...config.actions[0], execute }] }, {}, async ({ url, parley }) => {
    const session = unique();
    const args = [join(ROOT, 'examples/python-agent/agent.py'), '--url', url, '--session', session];
    const start = (...more) => new Process(PYTHON, [...args, ...more], { env: { OTEL_SDK_DISABLED: 'true' } });

    const doomed = start();
    const question = await idOf(parley.clarifications, session, 'pending');
    await doomed.kill();
    await parley.clarifications.answer(question, { answers: [{ question_id: 'q1', selected_options: ['A-1002'] }] });

    const reworded = start('--question', 'Which one broke?');
    await parley.actions.confirm(await idOf(parley.actions, session, 'awaiting_confirmation'), { by: 'cus_1' });
    const done = { code: 0, stdout: expect.stringContaining('Order A-1002 has been refunded.') };
    expect(await reworded.exited).toMatchObject(done);
    expect(await start().exited).toMatchObject(done);
    expect(execute).toHaveBeenCalledTimes(1);
    expect((await parley.clarifications.list({ session_id: session })).items).toHaveLength(1);
  });
}, 180_000);
