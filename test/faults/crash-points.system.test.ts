import { join } from 'node:path';
import { steadyPort } from '../../chaos/topology/ports';
import { killServer, startDevServer } from '../../src/cli/temporal/server';
import { millisOf } from '../../src/temporal/history';
import { BY, eventsIn } from '../actions/support';
import { eventually } from '../support/parley';
import { folderWith } from '../support/processes';
import { restClient } from '../support/rest';
import { withTill } from './till';

jest.setTimeout(180_000);

const ACTIVITY_QUEUE = 2;

/** A worker that decides, and never takes up a hook. */
const WORKFLOWS_ONLY = { enableNonLocalActivities: false, stickyQueueScheduleToStartTimeout: '10s' };

/** Each lost task costs Temporal's 10 s, and there can be several. */
const reaches = (action, status) =>
  eventually(async () => {
    const latest = await action.read();
    expect(latest.status).toBe(status);
    return latest;
  }, 120_000);

/** Starts a worker and confirms an action. Resolves once `step` has had its effect, with the reply to it held. */
async function runUntil(step, code, { till, propose, startWorker }) {
  const worker = await startWorker();
  const action = await propose(code);
  const { reached, release } = till.hold(step);
  await action.send('confirm', BY);
  await reached;
  return { worker, action, release };
}

// The freezes take longest, so they start first.
test.concurrent(
  'frozen inside execute past its deadline, and woken after a second attempt has paid: the fence stops it',
  () =>
    withTill(async (scene) => {
      const { till } = scene;
      const { worker, action, release } = await runUntil('enter', 'reconciled', scene);
      worker.freeze();
      await scene.desk.startWorker();
      const succeeded = await reaches(action, 'succeeded');
      release();
      worker.thaw();
      await worker.printed(/An attempt finished after its action had ended/);
      expect([till.count('commit'), till.ledger]).toEqual([2, [succeeded.attempts]]);
      expect(await action.read()).toEqual(succeeded);
    }),
);

test.concurrent(
  'frozen inside execute with no reconcile: it is unknown, until the woken worker pays and reports late',
  () =>
    withTill(async (scene) => {
      const { worker, action, release } = await runUntil('enter', 'blind', scene);
      worker.freeze();
      await scene.desk.startWorker();
      await reaches(action, 'unknown_outcome');
      expect(scene.till.ledger).toEqual([]);
      release();
      worker.thaw();
      expect((await reaches(action, 'succeeded')).message).toBe('Refunded');
      expect([scene.till.count('enter'), scene.till.ledger.length]).toEqual([1, 1]);
    }),
);

test.concurrent(
  'frozen as it is handed execute, and woken past the deadline: it never enters the hook, and says so',
  () =>
    withTill(async ({ till, desk, startWorker }) => {
      // The workflow stays with the worker that had it first, so the frozen one is handed nothing but the attempt.
      await desk.startWorker(WORKFLOWS_ONLY);
      const proposal = { session_id: 's', code: 'blind', arguments: {}, customer: { id: BY.by } };
      const { id, workflow_id } = await desk.parley.actions.create(proposal);
      const action = { read: () => desk.parley.actions.get(id) };
      const worker = await startWorker();
      await reaches(action, 'awaiting_confirmation');
      // Its one slot was busy with the preview. It can be handed the attempt only once it polls again.
      const { events } = await desk.temporal.workflow.getHandle(workflow_id).fetchHistory();
      const previewed = events.find((event) => event.activityTaskCompletedEventAttributes).eventTime;
      await eventually(async () => {
        const request = { namespace: 'default', taskQueue: { name: desk.taskQueue }, taskQueueType: ACTIVITY_QUEUE };
        const { pollers } = await desk.temporal.workflowService.describeTaskQueue(request);
        expect(Math.max(...pollers.map(({ lastAccessTime }) => millisOf(lastAccessTime)))).toBeGreaterThan(
          millisOf(previewed),
        );
      });
      worker.freeze();
      await desk.parley.actions.confirm(id, BY);
      await reaches(action, 'unknown_outcome');
      worker.thaw();
      await reaches(action, 'retryable_failed');
      expect(till.count('enter')).toBe(0);
    }),
);

test.concurrent('killed before execute is picked up: nothing is in doubt, and the next worker pays once', () =>
  withTill(async ({ till, desk, propose, startWorker }) => {
    const worker = await startWorker();
    const action = await propose('reconciled');
    await worker.kill();
    expect((await desk.api.post(`${action.path}/confirm`, BY)).status).toBe(202);
    await desk.startWorker(WORKFLOWS_ONLY);
    await eventually(async () => expect((await action.read()).attempts).toBeGreaterThan(1), 120_000);

    await startWorker();
    expect(eventsIn(await reaches(action, 'succeeded'))).not.toContain('reconciling');
    expect([till.count('enter'), till.ledger.length]).toEqual([1, 1]);
  }),
);

test.concurrent('killed inside execute before the commit: the host is asked, and only then a second attempt pays', () =>
  withTill(async (scene) => {
    const { worker, action } = await runUntil('enter', 'reconciled', scene);
    await worker.kill();
    await scene.desk.startWorker();
    expect(eventsIn(await reaches(action, 'succeeded')).slice(2)).toEqual([
      'executing',
      'reconciling',
      'executing',
      'succeeded',
    ]);
    expect([scene.till.count('enter'), scene.till.ledger.length]).toEqual([2, 1]);
  }),
);

test.concurrent('killed after the commit: the payment is found, and execute is not entered again', () =>
  withTill(async (scene) => {
    const { worker, action } = await runUntil('commit', 'reconciled', scene);
    await worker.kill();
    await scene.desk.startWorker();
    expect((await reaches(action, 'succeeded')).message).toBe('Found it');
    expect([scene.till.count('enter'), scene.till.ledger.length]).toEqual([1, 1]);
  }),
);

test.concurrent('the reply is cut off after the commit: the payment is found, and execute is not entered again', () =>
  withTill(async (scene) => {
    scene.till.cut('commit');
    const { action, release } = await runUntil('reconcile', 'patient', scene);
    expect((await action.read()).status).toBe('reconciling');
    release();
    expect((await reaches(action, 'succeeded')).message).toBe('Found it');
    expect([scene.till.count('enter'), scene.till.ledger.length]).toEqual([1, 1]);
  }),
);

test.concurrent('killed during reconcile: the next worker asks again', () =>
  withTill(async (scene) => {
    scene.till.cut('commit');
    const { worker, action } = await runUntil('reconcile', 'reconciled', scene);
    await worker.kill();
    await scene.desk.startWorker();
    expect((await reaches(action, 'succeeded')).message).toBe('Found it');
    expect(scene.till.count('reconcile')).toBeGreaterThan(1);
    expect([scene.till.count('enter'), scene.till.ledger.length]).toEqual([1, 1]);
  }),
);

test.concurrent(
  'Temporal is killed between the commit and its record: it comes back, and there is one payment',
  async () => {
    let pid;
    const options = {
      cli: process.env.TEMPORAL_CLI,
      port: await steadyPort(),
      file: join(folderWith(), 'temporal.db'),
      onSpawn: (spawned) => (pid = spawned),
    };
    let server = await startDevServer(options);
    await withTill(async (scene) => {
      const { action, release } = await runUntil('commit', 'reconciled', scene);
      killServer(pid);
      await server.ended;
      release();
      server = await startDevServer(options);
      await reaches(action, 'succeeded');
      expect([scene.till.count('enter'), scene.till.ledger.length]).toEqual([1, 1]);
    }, server.address).finally(() => server.stop());
  },
);

test.concurrent(
  'the API is killed between the signal and its reply: the same confirm elsewhere gets 200, and one payment',
  () =>
    withTill(async ({ till, propose, startWorker, startApi }) => {
      const [api] = await Promise.all([startApi(), startWorker()]);
      const action = await propose('patient');
      const { reached, release } = till.hold('enter');
      const reply = restClient(api.url)
        .command(`${action.path}/confirm?wait=60`, BY)
        .catch(() => 'none');
      await reached;
      await api.kill();
      expect(await reply).toBe('none');

      expect(await action.send('confirm', BY)).toMatchObject({ status: 200, body: { status: 'executing' } });
      release();
      await reaches(action, 'succeeded');
      expect([till.count('enter'), till.ledger.length]).toEqual([1, 1]);
    }),
);

test.concurrent('SIGTERM in mid-execute: the attempt finishes and is recorded, so nothing is ever in doubt', () =>
  withTill(async (scene) => {
    const { worker, action, release } = await runUntil('enter', 'patient', scene);
    const stopped = worker.stop();
    await worker.printed(/Draining/);
    release();
    expect((await stopped).code).toBe(0);
    await scene.desk.startWorker();
    expect(await reaches(action, 'succeeded')).toMatchObject({ message: 'Refunded', attempts: 1 });
    expect([scene.till.count('reconcile'), scene.till.ledger.length]).toEqual([0, 1]);
  }),
);
