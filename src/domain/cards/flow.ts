import type { Alarm, Flow } from '../shared/flow';
import { literal } from '../shared/markdown';
import { parse } from '../shared/shape';
import { timestamp } from '../shared/time';
import { decide, givesUpAt, hasRoomForCall, nextCallFor } from './decide';
import { cardsCommands, createCardsBody, type Cards, type CardsState, type CardsTask, type CardsTypes } from './state';

function finished(state: CardsState): boolean {
  if (state.cards.some(({ call }) => call)) return false;
  return state.stopped || (state.standing?.final === true && !state.cards.some((card) => nextCallFor(state, card)));
}

function tasks({
  cards,
  reading,
  resourceId,
  checkedRunId,
  stopped,
  forgotten = 0,
  lookup,
  withdrawn,
}: CardsState): CardsTask[] {
  const calls = cards.flatMap((card, place): CardsTask[] => {
    if (!card.call) return [];
    const { channel, chat, group, subject, origin, decides, editable, timeoutS, turn, ref, drawn, reminds } = card;
    const target = { channel, chat, group, subject, origin, decides, editable, timeoutS };
    const call = { ...target, kind: card.call.kind, resourceId, number: forgotten + place, turn, ref, drawn, reminds };
    return [{ kind: 'card', key: card.call.key, slow: true, call: { ...call, withdrawn }, checkedRunId }];
  });
  return reading === null || stopped
    ? calls
    : [{ kind: 'read', key: reading, resourceId, lookup, checkedRunId }, ...calls];
}

function alarm(state: CardsState): Alarm | undefined {
  if (state.stopped) return undefined;
  const alarms = [{ at: givesUpAt(state), label: 'Stop updating the cards' }];
  if (state.reading === null && !state.standing?.final) alarms.push({ at: state.readAt, label: 'Look for a change' });
  for (const card of hasRoomForCall(state) ? state.cards : []) {
    if (!card.call && nextCallFor(state, card)) alarms.push({ at: card.retryAt ?? 0, label: 'Try the channel again' });
  }
  const next = alarms.reduce((first, each) => (each.at < first.at ? each : first));
  return next.at === Infinity ? undefined : next;
}

function view(state: CardsState): Cards {
  return {
    id: state.id,
    status: finished(state) ? 'ended' : 'open',
    workflow_id: state.workflowId,
    created_at: timestamp(state.createdAt),
    resource_id: state.resourceId,
    session_id: state.sessionId,
    cards: state.cards.map((card) => {
      const { channel, chat, subject, origin, decides, turn, ref, cut, status, at, reason } = card;
      const retryAt = status === 'failed' && !state.stopped ? card.retryAt : null;
      return { channel, chat, subject, origin, decides, turn, ref, cut, status, at, reason, retryAt };
    }),
    ...(state.forgotten && { forgotten: state.forgotten }),
    ...(state.omissions && { omissions: Object.values(state.omissions) }),
  };
}

export const cardsFlow: Flow<CardsTypes> = {
  name: 'cards',
  workflowType: 'parleyCards',
  prefix: 'cards',
  continuesAsNew: true,
  statuses: ['open', 'ended'],
  commands: cardsCommands,
  open(body, { id, workflowId, createdAt }) {
    const { resource_id: resourceId, session_id: sessionId } = parse(createCardsBody, body);
    return {
      id,
      workflowId,
      createdAt,
      resourceId,
      sessionId,
      cards: [],
      standing: null,
      changes: 0,
      changedAt: createdAt,
      remindedAt: 0,
      reading: null,
      readAt: 0,
      started: 0,
      stopped: false,
      checkedRunId: null,
    };
  },
  decide,
  tasks,
  alarm,
  finished,
  view,
  summarise: ({ session_id, resource_id }) => ({ session_id, text: `Cards of ${resource_id}` }),
  explain({ resourceId, cards }) {
    const lines = cards
      .slice(-20)
      .map(({ channel, status, reason }) => `- ${literal(channel)}: **${status}** ${reason ? literal(reason) : ''}`);
    return [`Keeps the cards of ${literal(resourceId)} up to date.`, '', ...lines].join('\n');
  },
  settled: ({ status }) => status === 'ended',
  interrupted: (cards) => ({
    ...cards,
    status: 'ended',
    cards: cards.cards.map((card) => ({
      ...card,
      status: card.status === 'pending' ? 'unknown' : card.status,
      retryAt: null,
    })),
  }),
};
