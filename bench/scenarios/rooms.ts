import { get } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type * as Api from '../../src/api/server';
import { ANSWER, ask, createRoom, postAndHear } from '../cycles';
import { atMost, growth, median, repeat, timed, type Figure } from '../measure';
import { Rest, type Reply } from '../rest';
import type { Rig } from '../rig';

type Method = (request: { nextPageToken?: unknown }) => unknown;

const LARGE_TEXT = 'x'.repeat(64 * 1024);
const READERS = 1000;
/** The built API, since jiti can hand a half-loaded source file to one of two lazy imports that race. */
const API = '../../dist/api/server.js';

export async function room(rig: Rig): Promise<Figure[]> {
  const { api } = await rig.deploy();
  const fill = async (count: number): Promise<Reply> => {
    const created = await createRoom(api);
    // A scheduled post that mentions nobody wakes nobody, so the log fills quickly.
    const post = (index: number): object => ({
      text: index % 50 ? `Message ${index}` : LARGE_TEXT,
      scheduled: true,
      by: 'bench',
    });
    await repeat(count, 8, (index) => api.post(`/v1/rooms/${created.id}/messages`, post(index)));
    return created;
  };
  const rooms = [await fill(500), await fill(5000)] as const;
  const times: [number[], number[]] = [[], []];
  await repeat(40, 1, async () => {
    for (const side of [0, 1] as const) times[side].push(await timed(() => postAndHear(api, rooms[side])));
  });
  const carriedKiB = async ({ workflow_id }: Reply): Promise<number> => {
    const request = { namespace: 'default', execution: { workflowId: workflow_id }, maximumPageSize: 1 };
    const [first] = (await rig.temporal.workflowService.getWorkflowExecutionHistory(request)).history?.events ?? [];
    return (first?.workflowExecutionStartedEventAttributes?.input?.payloads?.[1]?.data?.length ?? NaN) / 1024;
  };
  return [
    atMost(
      'Room of 5,000 messages against 500: post to reply, p50',
      1.2,
      growth(median(times[1]), median(times[0]), 'ms'),
    ),
    atMost(
      'Room of 5,000 messages against 500: carried state',
      1.2,
      growth(await carriedKiB(rooms[1]), await carriedKiB(rooms[0]), 'KiB'),
    ),
  ];
}

/** Resolves once the stream is open, with a promise of the first discussion's end. */
function listen(url: string): Promise<{ heard: Promise<void> }> {
  return new Promise((resolve, reject) => {
    get(url, { agent: false, headers: { accept: 'text/event-stream' } }, (response) => {
      if (response.statusCode !== 200) return reject(new Error(`${url}: ${response.statusCode}`));
      const heard = new Promise<void>((done) =>
        response.on('data', (chunk: Buffer) => chunk.includes('room.activity') && (response.destroy(), done())),
      );
      resolve({ heard });
    }).on('error', reject);
  });
}

/** A long poll returns as often as events happen to be written, so one that goes on from another is not counted. */
function countCalls(temporal: Client): { calls: number } {
  const counted = { calls: 0 };
  const service = temporal.workflowService as unknown as Record<string, Method>;
  for (const [name, method] of Object.entries(service).filter(([name]) => name !== 'rpcImpl')) {
    service[name] = (request) => {
      if (!request.nextPageToken) counted.calls++;
      return method(request);
    };
  }
  return counted;
}

/** The readers' API runs in this process, where its calls can be counted. */
export async function readers(rig: Rig): Promise<Figure[]> {
  const { api: writer } = await rig.deploy();
  const { createServer } = (await import(API)) as typeof Api;
  const server = createServer({ client: rig.temporal, database: rig.database });
  const reader = new Rest(await server.listen({ port: 0, host: '127.0.0.1' }));
  const counted = countCalls(rig.temporal);

  const ofRoom = async (count: number): Promise<void> => {
    const { id } = await createRoom(writer);
    const streams = await repeat(count, 50, () => listen(`${reader.url}/v1/rooms/${id}/events`));
    await writer.post(`/v1/rooms/${id}/messages`, { text: '@ada hello', by: 'kim' });
    await Promise.all(streams.map(({ heard }) => heard));
  };
  const ofQuestion = async (count: number): Promise<void> => {
    const path = await ask(writer);
    const waiters = repeat(count, count, () => reader.get(`${path}?wait=60`));
    await pause(4000);
    await writer.post(`${path}/answer`, ANSWER);
    await waiters;
  };
  const callsFor = async (use: (count: number) => Promise<void>, count: number): Promise<number> => {
    counted.calls = 0;
    await use(count);
    return counted.calls;
  };
  const figures = [
    atMost(
      'Temporal calls: 1,000 SSE readers against one',
      1,
      growth(await callsFor(ofRoom, READERS), await callsFor(ofRoom, 1), 'calls'),
    ),
    atMost(
      'Temporal calls: 1,000 waiters against one',
      1,
      growth(await callsFor(ofQuestion, READERS), await callsFor(ofQuestion, 1), 'calls'),
    ),
  ];
  await server.close();
  return figures;
}
