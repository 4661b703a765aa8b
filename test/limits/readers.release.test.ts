import { once } from 'node:events';
import { connect } from 'node:net';
import { openStream } from '../journal/support';
import { eventually } from '../support/parley';
import { cappedParley, create, fresh, KEYS } from './support';

jest.setTimeout(120_000);

const desk = cappedParley();
const ACTIONS = 26;
const MESSAGES = 14;
const MIB = 2 ** 20;
const authorization = `Bearer ${KEYS.service}`;
const times = (count, make) => Promise.all(Array.from({ length: count }, make));

let room;
const sockets = [];
beforeAll(async () => {
  room = await create(desk, 'rooms');
  await times(ACTIONS, async () => {
    const path = await create(desk, 'actions', { arguments: { order: fresh(), text: 'x'.repeat(65_000) } });
    await desk.api.post(`${path}/confirm?wait=60`, { by: 'kim' });
  });
  // JSON writes each of these characters in six bytes.
  for (let sent = 0; sent < MESSAGES; sent++) {
    const posted = await desk.api.post(`${room}/messages`, { by: 'kim', text: '\u0001'.repeat(60_000) });
    expect(posted.status).toBeLessThan(300);
  }
  await eventually(async () => expect((await desk.api.get('/v1/actions?status=succeeded')).body.total).toBe(ACTIONS));
}, 240_000);
afterAll(() => sockets.forEach((socket) => socket.destroy()));

/** Sends this text, and reads no more than the start of the reply, if one is `expected`. */
async function stall(text, expected = true) {
  const socket = connect(Number(new URL(desk.url).port), '127.0.0.1').on('error', () => {});
  sockets.push(socket);
  socket.write(text);
  await once(socket, expected ? 'readable' : 'connect');
}
const head = (line, header) =>
  `${line} HTTP/1.1\r\nhost: localhost\r\nauthorization: ${authorization}\r\n${header}\r\n\r\n`;

/** Reads every page, and gives the items. `next` makes the parameter that leads on from a page. */
async function readAll(path, next) {
  const pages = [];
  for (let parameter = ''; parameter !== undefined;) {
    const { body } = await desk.api.get(path + parameter);
    expect(JSON.stringify(body).length).toBeLessThan(4.5 * MIB);
    if (body.items.length === 0) break;
    pages.push(body.items);
    parameter = next(body);
  }
  expect(pages.length).toBeGreaterThan(1);
  return pages.flat();
}
const distinct = (items, key) => new Set(items.map((item) => item[key])).size;

test('pages of large items are bounded in bytes, and miss nothing', async () => {
  const onward = ({ next_cursor }) => `&after=${next_cursor}`;
  const succeeded = await readAll('/v1/events?limit=1000&type=action.succeeded', onward);
  expect([succeeded.length, distinct(succeeded, 'id')]).toEqual([ACTIONS, ACTIONS]);

  const listed = await readAll('/v1/actions?limit=200&expand=true', ({ next_cursor }) =>
    next_cursor ? `&cursor=${next_cursor}` : undefined,
  );
  expect([listed.length, distinct(listed, 'id')]).toEqual([ACTIONS, ACTIONS]);

  const log = await readAll(`${room}/events?limit=1000`, ({ items }) => `&after=${items.at(-1).seq}`);
  const fed = (await readAll('/v1/events?limit=1000&type=room.event', onward)).map(({ data }) => data);
  for (const events of [log, fed]) expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
});

test('a stream of a closed room gives all of a log that takes many pages', async () => {
  const { last_seq } = (await desk.api.delete(room)).body;
  const events = await (await openStream(`${desk.url}${room}/events`, { authorization })).take(Infinity);
  expect(events.map(({ seq }) => seq)).toEqual(Array.from({ length: last_seq }, (_, index) => index + 1));
});

test('readers who stall neither fill the heap nor outlast SIGTERM', async () => {
  for (const path of ['/v1/events', `${room}/events`]) {
    await times(30, () => stall(head(`GET ${path}`, 'accept: text/event-stream')));
  }
  for (const path of ['/v1/audit?code=refund', '/v1/audit?format=jsonl', '/v1/events?limit=1000']) {
    await times(6, () => stall(head(`GET ${path}`, 'accept: */*')));
  }
  await stall(`${head('POST /v1/actions', 'content-length: 100')}{`, false);
  await stall('GET /healthz HTT', false);
  expect((await desk.api.get('/v1/actions')).status).toBe(200);

  const began = Date.now();
  expect((await desk.server.stop()).code).toBe(0);
  expect(Date.now() - began).toBeLessThan(10_000);
});
