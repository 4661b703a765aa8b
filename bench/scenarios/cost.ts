import { actionCycle, postAndSettle, waitCycle } from '../cycles';
import { type Cost, costOfWork } from '../histories';
import { expectStatus, noTarget, type Figure } from '../measure';
import { startReceiver } from '../receiver';
import type { Rest } from '../rest';
import type { Deployment, Rig } from '../rig';

/* Counts, which do not depend on the machine. */

function billed(work: string, cost: Cost, heartbeats = 0): Figure {
  const beats = heartbeats > 0 ? `, of which ${heartbeats} heartbeats` : '';
  const history = `workflows ${cost.workflows}, workflow tasks ${cost.workflowTasks}, events ${cost.events}`;
  return noTarget(`Billable Actions: ${work}`, `${cost.billableActions + heartbeats}${beats}; ${history}`);
}

function createRoom(api: Rest, agent: string) {
  const members = ['ada', 'linus'].map((handle) => ({ handle, agent }));
  return api.post('/v1/rooms', { name: 'Bench', members, routing: 'lead', lead_member_id: 'ada' });
}

async function costsOn(rig: Rig, taskQueue: string, env: Record<string, string>, label: string): Promise<Figure[]> {
  const { api } = await rig.deploy({ taskQueue, env, database: `${rig.database}-${taskQueue}` });
  const room = await createRoom(api, 'echo');
  // The first of each is slow enough to take another path.
  await Promise.all([waitCycle(api), actionCycle(api), postAndSettle(api, room, 'Hello')]);

  const of = (work: () => Promise<unknown>) => costOfWork(rig.temporal, taskQueue, work);
  const message = await of(() => postAndSettle(api, room, 'Hello again'));
  return [
    billed(`a question${label}`, await of(() => waitCycle(api))),
    billed(`an action${label}`, await of(() => actionCycle(api))),
    billed(`a routed room message${label}`, message),
    {
      work: `Workflow tasks that issue no command, in a routed room message${label}`,
      measured: `${message.emptyTasks} of ${message.workflowTasks}`,
      target: 'none',
      met: message.emptyTasks === 0,
    },
  ];
}

export async function cost(rig: Rig): Promise<Figure[]> {
  const { env } = await startReceiver();
  const both = [costsOn(rig, 'plain', {}, ''), costsOn(rig, 'heard', env, ', with one receiver')];
  return (await Promise.all(both)).flat();
}

/** The heartbeats that this worker has sent to Temporal, by its own metrics. */
async function heartbeatsOf({ workerUrl }: Deployment): Promise<number> {
  const metrics = await (await fetch(`${workerUrl}/metrics`)).text();
  const counts = metrics.matchAll(/^temporal_request_total\{.*"RecordActivityTaskHeartbeat.*\} (\d+)$/gm);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** An agent that takes one minute, as a sub-agent run and as a room's turn, side by side. */
export async function minute(rig: Rig): Promise<Figure[]> {
  const forRuns = await rig.deploy({ taskQueue: 'runs', workerMetrics: true });
  const forRooms = await rig.deploy({ taskQueue: 'rooms', workerMetrics: true });
  const room = await createRoom(forRooms.api, 'slow');

  async function runAgent(): Promise<void> {
    let run = await forRuns.api.post('/v1/subagents', { session_id: 'bench', agent: 'slow', prompt: 'Think' });
    while (run.status === 'running') run = await forRuns.api.get(`/v1/subagents/${run.id}?wait=60`);
    expectStatus(run, 'succeeded');
  }
  const [run, turn] = await Promise.all([
    costOfWork(rig.temporal, 'runs', runAgent),
    costOfWork(rig.temporal, 'rooms', () => postAndSettle(forRooms.api, room, '@linus Think')),
  ]);
  return [
    billed('a sub-agent run of one minute', run, await heartbeatsOf(forRuns)),
    billed("a room's turn of one minute", turn, await heartbeatsOf(forRooms)),
  ];
}
