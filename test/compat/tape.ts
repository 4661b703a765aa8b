import { randomUUID } from 'node:crypto';
import { hostname, tmpdir } from 'node:os';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { eventually, unique } from '../support/parley';
import { ROOT } from '../support/processes';
import { read } from './fixtures';

/** A history as JSON, with nothing of the machine that made it. */
function anonymous(history) {
  return JSON.parse(historyToJSON(history), (key, value) => {
    if (key === 'stackTrace') return undefined;
    if (key === 'identity') return 'recorder';
    if (typeof value !== 'string') return value;
    return value
      .replaceAll(`${process.pid}@${hostname()}`, 'recorder')
      .replaceAll(`${ROOT}/`, '')
      .replaceAll(`${tmpdir()}/`, '');
  });
}

/** Collects the histories of one path. */
export class Tape {
  readonly runs = [];

  constructor(readonly desk) {}

  /** The same tape, on another Parley. */
  on(desk) {
    return Object.assign(new Tape(desk), { runs: this.runs });
  }

  /** Creates a resource over REST. */
  async create(flow, body, headers = undefined) {
    const created = await this.desk.api.post(`/v1/${flow}`, body, headers);
    expect([201, 202]).toContain(created.status);
    return this.follow(created.body.workflow_id, `/v1/${flow}/${created.body.id}`);
  }

  /** Starts a workflow as an operator would, with the body alone. Like an earlier release's run, it needs patches' markers. */
  async start(type, body) {
    const { temporal, taskQueue } = this.desk;
    const { workflowId } = await temporal.workflow.start(type, { workflowId: unique('own'), taskQueue, args: [body] });
    return this.follow(workflowId);
  }

  follow(workflowId, path = undefined) {
    const { api, temporal } = this.desk;
    const handle = temporal.workflow.getHandle(workflowId);
    const reading = async () => read(workflowId, await handle.fetchHistory());
    const until = (check) => eventually(check, 120_000);

    const keep = async (label, runId = undefined) => {
      const history = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
      const resource = (await read(workflowId, history))?.resource;
      this.runs.push({ label, workflowId, resource, history: anonymous(history) });
    };

    /** Waits for a status, or for some fields, and gives the resource. */
    const reaches = (wanted) =>
      until(async () => {
        const { resource } = await reading();
        expect(resource).toMatchObject(typeof wanted === 'string' ? { status: wanted } : wanted);
        return resource;
      });

    /** Waits for events of a kind, such as `timerStarted`, and gives their attributes. */
    const has = (kind, count = 1) =>
      until(async () => {
        const found = (await handle.fetchHistory()).events.flatMap((event) => event[`${kind}EventAttributes`] ?? []);
        expect(found.length).toBeGreaterThanOrEqual(count);
        return found;
      });

    return {
      workflowId,
      path,
      handle,
      keep,
      reaches,
      has,
      claim: async () => this.follow((await reading()).start.claim),

      async send(name, body = {}, status = 200) {
        const reply = await api.command(`${path}/${name}`, body, { 'idempotency-key': unique() });
        expect(reply).toMatchObject({ status });
        return reply.body;
      },

      /** Keeps the run while it is open. */
      async rests(wanted = undefined) {
        await has('workflowTaskCompleted');
        if (wanted) await reaches(wanted);
        await keep('open');
      },

      /** Keeps the run once it has closed. */
      async ends(wanted = undefined) {
        await handle.result().catch(() => undefined);
        if (wanted) await reaches(wanted);
        await keep('closed');
      },

      /** Resets to the first workflow task, and keeps the run that was replaced. */
      async reset() {
        await has('workflowTaskCompleted');
        const { runId } = await handle.describe();
        const { events } = await handle.fetchHistory();
        await temporal.workflowService.resetWorkflowExecution({
          namespace: temporal.options.namespace,
          workflowExecution: { workflowId, runId },
          workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
          reason: 'To record it',
          requestId: randomUUID(),
        });
        await keep('before the Reset', runId);
      },

      /** Fills the run with ignored signals until it continues as new, and keeps it. `nudge` gives it a workflow task. */
      async outgrow(nudge = () => handle.signal('padding')) {
        const { runId } = await handle.describe();
        for (let sent = 0; sent < 9; sent++) await handle.signal('padding', ' '.repeat(240_000));
        // A workflow learns the size of its history one task late.
        await until(async () => {
          await nudge();
          expect((await handle.describe()).runId).not.toBe(runId);
        });
        await keep('continued as new', runId);
      },
    };
  }
}

/** The paths on which an operator cancels or terminates what `begin` gives. */
export function interruptions(name, begin, status = undefined) {
  const path = (verb) => async (tape) => {
    const workflow = await begin(tape);
    await workflow.handle[verb]();
    await workflow.ends(status);
  };
  return { [`${name}-operator-cancel`]: path('cancel'), [`${name}-operator-terminate`]: path('terminate') };
}
