import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, withParley } from '../support/parley';
import { folderWith } from '../support/processes';
import { openDesk } from './scene';
import { database } from './support';

jest.setTimeout(180_000);

test('with the worker killed at each step, and each message sent while it is dead: one question, one refund, one reply', () =>
  withParley({ database }, { worker: false }, async (desk) => {
    const notes = join(folderWith(), 'notes');
    const room = await openDesk(desk, 'billing');
    const handle = desk.temporal.workflow.getHandle(room.id);
    async function step(text, by, done) {
      await handle.signal('post', { text, by, thread_id: 't' });
      const worker = fork(join(__dirname, 'billing-worker.mjs'), [desk.taskQueue, database, notes], {
        env: process.env,
      });
      const exited = once(worker, 'exit');
      return done().finally(() => worker.kill('SIGKILL') && exited);
    }

    await step('@billing a refund', 'kim', () => room.waitsFor(1));
    const action = await step('A-7', 'kim', () => room.waitsFor(2));
    await step('yes please', 'kim', () =>
      eventually(async () => {
        expect((await desk.parley.actions.get(action)).approval.stage).toBe(1);
        expect((await desk.parley.rooms.get(room.id)).open_discussions).toBe(1);
      }, 60_000),
    );
    await step('approved', 'mia', () => room.until('room.activity'));

    expect(await room.said()).toEqual(['Refunded A-7.']);
    expect(readFileSync(notes, 'utf8')).toBe('called first\ncalled asked\npaid A-7\ncalled proposed\n');
    await eventually(async () =>
      expect((await desk.parley.clarifications.list({ session_id: room.id })).items).toHaveLength(1),
    );
  }));
