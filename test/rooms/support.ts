import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually, unique } from '../support/parley';
import { outline } from './simulation';

const folder = mkdtempSync(join(tmpdir(), 'parley-rooms-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

export const database = `file:${folder}/rooms.db`;

/** What each room's agents were asked, and how they answer, by the room's name. */
const stages = new Map();

function run(ctx) {
  const stage = stages.get(ctx.room.name);
  stage.calls.push(ctx);
  return stage.script(ctx, stage.calls.length);
}

export const settings = { database, agents: { scripted: { run }, safe: { run, retrySafe: true } } };

/** An agent that neither answers nor heeds its signal. */
export const hang = () => new Promise(() => undefined);

/** The body of a room whose three members answer by `script(ctx, callNumber)`. */
export function cast(script, more = {}) {
  const name = unique('room');
  const calls = [];
  stages.set(name, { script, calls });
  const members = ['ada', 'linus', 'grace'].map((handle) => ({ handle, agent: 'scripted' }));
  return { calls, body: { name, members, ...more } };
}

/** A room, driven over REST. */
export function roomAt({ api }, id) {
  const path = `/v1/rooms/${id}`;
  const events = async () => (await api.get(`${path}/events?limit=1000`)).body.items;
  const send = (name, body = {}, key = unique()) => api.command(`${path}/${name}`, body, { 'idempotency-key': key });
  /** Waits until the log has `count` events of a kind, and gives all of it. */
  const until = (kind, count = 1) =>
    eventually(async () => {
      const log = await events();
      expect(log.filter((event) => event.kind === kind).length).toBeGreaterThanOrEqual(count);
      return log;
    });
  return {
    id,
    path,
    events,
    send,
    until,
    post: (text, more = {}, key = unique()) => send('messages', { text, by: 'kim', ...more }, key),
    /** The outline of the log once `count` discussions have ended. */
    ended: async (count = 1) => outline(await until('room.activity', count)),
  };
}

export async function openRoom(desk, script = () => 'pass', more = {}) {
  const { calls, body } = cast(script, more);
  const created = await desk.api.post('/v1/rooms', body);
  expect(created).toMatchObject({ status: 201, body: { status: 'open', last_seq: 0 } });
  const called = (count = 1) => eventually(() => expect(calls.length).toBeGreaterThanOrEqual(count));
  return { ...roomAt(desk, created.body.id), calls, called, body };
}
