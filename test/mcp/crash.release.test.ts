import { sharedParley, unique } from '../support/parley';
import { folderWith, startApi } from '../support/processes';
import { BOTH, connect, idOf } from './support';

const desk = sharedParley();
const ASK = { questions: [{ prompt: 'Which colour?' }] };

test('after kill -9 of the API in mid-wait, both clients get their answers from the next one', async () => {
  const start = () => startApi(['--task-queue', desk.taskQueue], { cwd: folderWith() });
  const doomed = await start();
  const asked = await Promise.all(
    BOTH.map(async (line) => {
      const session_id = unique();
      const model = await connect(line, doomed.url, { session_id });
      const lost = model.call('ask_user', ASK).catch(() => 'lost');
      return { line, session_id, lost, id: await idOf(desk.parley.clarifications, session_id, 'pending') };
    }),
  );
  await doomed.kill();

  const { url } = await start();
  for (const { line, session_id, lost, id } of asked) {
    expect(await lost).toBe('lost');
    await desk.parley.clarifications.answer(id, { answers: [{ question_id: 'q1', custom_text: 'Blue' }] });
    const report = await (await connect(line, url, { session_id })).call('wait', { id });
    expect(report).toMatchObject({ status: 'answered', answers: [{ custom_text: 'Blue' }] });
  }
}, 180_000);
