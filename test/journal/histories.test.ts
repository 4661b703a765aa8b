import { Client, Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { flowOfType } from '../../src/temporal/flows';
import { EVENT_TYPES } from '../../src/domain/journal/feed';
import { HistoryReader } from '../../src/journal/projection';
import { fixturesNamed, readFixture, startOf } from '../compat/fixtures';

/** A client whose Temporal has this one run. */
function serving(history) {
  const client = new Client({ connection: Connection.lazy({ address: process.env.PARLEY_TEST_TEMPORAL }) });
  client.workflowService.getWorkflowExecutionHistory = async ({ execution }) => ({
    history: execution.runId === 'run' ? history : {},
  });
  client.workflowService.describeWorkflowExecution = async () => ({});
  return client;
}

const runs = fixturesNamed('.runs.json.gz')
  .flatMap((file) => readFixture(file).map((run) => ({ ...run, file, history: historyFromJSON(run.history) })))
  .filter(({ history, resource }) => resource && flowOfType(startOf(history).workflowType.name));

test('every recorded history of every release projects to its resource, under the ids that webhooks were sent', async () => {
  let compared = 0;
  for (const { file, workflowId, history, resource } of runs) {
    const flow = flowOfType(startOf(history).workflowType.name);
    const projection = await new HistoryReader(serving(history), flow, workflowId).read(['run'], 'run');
    expect({ file, resource: projection.resource }).toMatchObject({ file, resource });
    expect(EVENT_TYPES).toEqual(expect.arrayContaining(projection.events.map(({ type }) => type)));
    const statuses = flow.statuses.map((status) => `${flow.name}.${status}`);
    expect([file, projection.events.findLast(({ type }) => statuses.includes(type)).type]).toEqual([
      file,
      `${flow.name}.${resource.status}`,
    ]);

    // 0.1.0 did not record the mark that a Reset puts in an id.
    if (history.events.some((event) => event.workflowTaskFailedEventAttributes?.newRunId)) continue;
    const sent = history.events
      .flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes ?? [])
      .filter(({ workflowType }) => workflowType.name === 'parleyEvent')
      .flatMap(({ input }) => defaultPayloadConverter.fromPayload(input.payloads[0]))
      // 0.1.0 recorded no other events.
      .filter(({ type }) => !file.includes('0.1.0') || [...statuses, 'room.event'].includes(type));
    const ids = projection.events.map(({ id }) => id);
    expect({ file, missing: sent.filter(({ id }) => !ids.includes(id)).map(({ type }) => type) }).toEqual({
      file,
      missing: [],
    });
    compared += sent.length;
  }
  expect(compared).toBeGreaterThan(0);
});

test("a workflow task's retry does not count as read, since a Terminate may yet take its place", async () => {
  const { workflowId, history } = runs.find(({ label }) => label === 'open');
  const flow = flowOfType(startOf(history).workflowType.name);
  const stored = history.events.length;
  const retry = [
    { eventId: stored + 1, workflowTaskScheduledEventAttributes: { attempt: 2 } },
    { eventId: stored + 2, workflowTaskStartedEventAttributes: {} },
  ];
  const lengthWith = async (more) => {
    const reader = new HistoryReader(serving({ events: [...history.events, ...more] }), flow, workflowId);
    return (await reader.read(['run'], 'run')).historyLength;
  };
  expect([await lengthWith(retry.slice(0, 1)), await lengthWith(retry)]).toEqual([stored, stored]);
  const completed = { eventId: stored + 3, workflowTaskCompletedEventAttributes: {} };
  expect(await lengthWith([...retry, completed])).toBe(stored + 3);
});
