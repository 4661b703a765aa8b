import { addresseeOf } from '../../src/domain/replies/addressee';

const YES = { text: 'Yes', by: 'kim', writtenAt: 100_000 };

function shownAt(id, ms) {
  const at = new Date(ms).toISOString();
  const timeline = [{ event: 'awaiting_confirmation', at }];
  return {
    waits: true,
    resource: { id, code: 'refund', idempotency_key: id, customer: { id: 'kim' }, created_at: at, timeline },
  };
}
const OLDER = shownAt('act_1', 50_000);

test('a "yes" that a slow clock puts just before a second prompt confirms neither', () => {
  expect(addresseeOf(YES, [OLDER, shownAt('act_2', 103_500)])).toMatchObject({
    is: 'unclear',
    why: 'several',
    ids: ['act_1', 'act_2'],
  });
});

test('a prompt that came well after a "yes" is no rival, and one that came just after is never confirmed', () => {
  expect(addresseeOf(YES, [OLDER, shownAt('act_2', 160_000)])).toMatchObject({ is: 'one', id: 'act_1' });
  expect(addresseeOf(YES, [shownAt('act_2', 100_001)])).toEqual({ is: 'nobody' });
});
