import { cardsFlow } from '../../src/domain/cards/flow';

const target = (chat) => ({ channel: 'team', chat, subject: chat, group: false, origin: false, decides: true });
const group = (size) => Array.from({ length: size }, (_, n) => target(`p${n}`));
const opened = () =>
  cardsFlow.open({ resource_id: 'act_1', session_id: 's' }, { id: 'c', workflowId: 'c', createdAt: 0 });

function read(state, turn, targets, now) {
  const standing = { turn, version: turn, hasOutcome: false, final: false };
  return cardsFlow.decide(state, { kind: 'read', standing, targets }, now).state;
}

const allSent = (state) => ({
  ...state,
  cards: state.cards.map((card) => ({ ...card, status: 'sent', call: null, seen: state.changes })),
});

test('reminders never cost the next stage its card, and those left out are shown', () => {
  let state = allSent(read(opened(), '1.0', group(500), 1));
  for (const now of [10, 20]) state = allSent(read({ ...state, remindedAt: now }, '1.0', group(500), now));
  const { cards, omissions } = cardsFlow.view(read(state, '1.1', [target('cfo')], 30));
  expect([cards.length, cards.at(-1)]).toMatchObject([1001, { subject: 'cfo', status: 'pending' }]);
  expect(omissions).toMatchObject([
    { channel: 'team', status: 'skipped', reason: expect.stringContaining('reminders') },
  ]);
});

test('however many revisions there are, each gets its cards, whose numbers are never used again', () => {
  let state = opened();
  for (let revision = 1; revision <= 6; revision++) state = read(allSent(state), `${revision}.0`, group(600), revision);
  expect(state.cards).toHaveLength(2000);
  expect(state.cards.filter(({ turn }) => turn === '6.0')).toHaveLength(600);
  const { call } = cardsFlow.tasks(state).find(({ kind }) => kind === 'card');
  expect(call).toMatchObject({ number: 3000, subject: 'p0' });
  const next = cardsFlow.decide(state, { kind: 'card', number: 3000, outcome: { kind: 'done', at: 7 } }, 7).state;
  expect(next.cards.at(-600)).toMatchObject({ subject: 'p0', status: 'sent' });
});

test('a card of unknown fate gets one reminder, even if the fate of that is unknown too', () => {
  let state = read(opened(), '1.0', group(1), 0);
  for (const number of [0, 1, 2]) {
    const outcome = { kind: 'unknown_outcome', reason: 'Cut off' };
    state = cardsFlow.decide(state, { kind: 'card', number, outcome }, number * 60_000).state;
    state = read(state, '1.0', group(1), (number + 1) * 60_000);
  }
  expect(state.cards.map(({ status, reminds }) => [status, reminds])).toEqual([
    ['unknown', undefined],
    ['unknown', true],
  ]);
});
