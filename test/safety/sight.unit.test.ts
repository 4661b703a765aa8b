import fc from 'fast-check';
import { holderOf, sightOf } from '../../src/domain/approvals/sight';

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
const SUBJECTS = ['42', 'mia', 'max'];
const GROUPS = ['group:staff', 'group:managers'];
const SESSIONS = ['a:1', 'b:1'];

const subject = fc.constantFrom(...SUBJECTS);
const names = fc.subarray([...SUBJECTS.map((each) => `user:${each}`), ...GROUPS]);
const session_id = fc.constantFrom(...SESSIONS);
const question = fc
  .record({ session_id, to: names, status: fc.constantFrom('pending', 'answered') })
  .map(({ to, ...rest }) => ({ id: 'clr_1', questions: [], to: to.length > 0 ? to : null, ...rest }));
const action = fc.record({ session_id, id: subject, to: fc.option(names) }).map(({ session_id, id, to }) => ({
  id: 'act_1',
  session_id,
  status: 'succeeded',
  customer: { id },
  timeline: [],
  idempotency_key: 'key',
  approval: to && { addressed_to: to },
}));
const resource = fc.oneof(question, action);
const person = fc.record({ subject, sessionIds: fc.subarray(SESSIONS), ids: fc.constant([]) });
const groups = fc.subarray(GROUPS);
const sees = (reader, what) => sightOf(reader, what).kind === 'allowed';

test('a question that is put to others is seen by exactly those whom it names, whatever their sessions', () =>
  holds(question, person, groups, (asked, reader, names) => {
    const named = [`user:${reader.subject}`, ...names].some((name) => asked.to?.includes(name));
    expect(sees({ ...reader, names }, asked)).toBe(asked.to ? named : reader.sessionIds.includes(asked.session_id));
  }));

test("an action's customer sees it only through its session", () =>
  holds(action, person, groups, (proposed, reader, names) => {
    const customer = { ...reader, subject: proposed.customer.id, names };
    expect(sightOf(customer, proposed).kind).toBe(
      reader.sessionIds.includes(proposed.session_id) ? 'allowed' : 'denied',
    );
  }));

test('groups settle only what was left open, and exactly as it was left', () =>
  holds(resource, person, groups, (what, reader, names) => {
    const sight = sightOf(reader, what);
    const expected =
      sight.kind === 'if_member' ? sight.groups.some((each) => names.includes(`group:${each}`)) : sees(reader, what);
    expect(sees({ ...reader, names }, what)).toBe(expected);
  }));

test('an agent sees all of its sessions, and nothing else', () =>
  holds(resource, fc.subarray(SESSIONS), (what, sessionIds) => {
    expect(sees({ sessionIds, ids: [] }, what)).toBe(sessionIds.includes(what.session_id));
  }));

test('a chat of several people is shown only what anybody with its session may see', () =>
  holds(resource, subject, (what, anybody) => {
    if (!sees(holderOf(what, null, true), what)) return;
    expect(sees({ subject: anybody, sessionIds: [what.session_id], ids: [] }, what)).toBe(true);
  }));
