import { EventEmitter, on } from 'node:events';
import fc from 'fast-check';
import { LongPolls } from '../../src/temporal/long-polls';

function follower(id) {
  const watch = {
    id,
    isSeated: false,
    looks: 0,
    follow: () => void (watch.isSeated = true),
    park: () => void (watch.isSeated = false),
    look: async () => void watch.looks++,
  };
  return watch;
}

test('in any order of waits and commands, the seats are never exceeded, and no idle watch keeps one from a command', () => {
  const step = fc.tuple(fc.constantFrom('add', 'add', 'remove', 'begin', 'begin', 'end'), fc.nat(7));
  const property = fc.property(fc.integer({ min: 1, max: 5 }), fc.array(step, { size: 'medium' }), (seats, steps) => {
    const polls = new LongPolls(seats);
    const open = new Map();
    for (const [verb, id] of steps) {
      const each = open.get(id);
      if (verb === 'add' && !each) polls.add(open.set(id, { ends: [], watch: follower(id) }).get(id).watch);
      if (verb === 'begin') each?.ends.push(polls.expectChange(each.watch));
      if (verb === 'end') each?.ends.pop()?.();
      if (verb === 'remove' && open.delete(id)) polls.remove(each.watch);

      const all = [...open.values()];
      const busy = all.filter(({ ends }) => ends.length > 0);
      const seatedOf = (some) => some.filter(({ watch }) => watch.isSeated).length;
      expect(seatedOf(all)).toBeLessThanOrEqual(seats);
      expect(seatedOf(busy)).toBe(Math.min(busy.length, seats));
    }
    for (const { watch } of open.values()) polls.remove(watch);
  });
  fc.assert(property, { seed: 29 });
});

test('a parked watch looks when the journal names it, also just before it was parked, and when news may be lost', async () => {
  const journal = new EventEmitter();
  const polls = new LongPolls(1, async function* (signal) {
    for await (const [ids] of on(journal, 'ids', { signal })) yield ids;
  });
  const tell = (ids) => (journal.emit('ids', ids), new Promise(setImmediate));
  const watches = ['seated', 'a', 'b', 'late'].map(follower);
  const looks = () => watches.map((watch) => watch.looks);
  for (const watch of watches.slice(0, 3)) polls.add(watch);

  await tell(['a', 'seated', 'late']);
  expect(looks()).toEqual([0, 1, 0, 0]);
  polls.add(watches[3]);
  await tell(['other']);
  expect(looks()).toEqual([0, 1, 0, 1]);
  await tell(undefined);
  expect(looks()).toEqual([0, 2, 1, 2]);
  for (const watch of watches) polls.remove(watch);
});

test('of a thousand waits that time out together, only a few parked ones look, and a look that fails fails none', async () => {
  const polls = new LongPolls(1);
  const watches = Array.from({ length: 1000 }, (_, id) => follower(id));
  watches[1].look = () => Promise.reject(new Error('Temporal is away'));
  for (const watch of watches) polls.add(watch);
  await Promise.all(watches.map((watch) => polls.lastLook(watch)));
  expect(watches.filter(({ looks }) => looks > 0)).toEqual(watches.slice(2, 21));
  for (const watch of watches) polls.remove(watch);
});
