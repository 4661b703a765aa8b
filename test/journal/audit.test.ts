import { parse } from 'csv-parse/sync';
import { Parley } from '../../src/sdk/http';
import { eventually, unique } from '../support/parley';
import { onBothDatabases, sharedDeployment } from './support';

const action = {
  description: 'A write',
  input: { type: 'object' },
  preview: () => 'Sure?',
  execute: () => ({ message: 'Done' }),
};
const stages = (timeoutS) => [{ by: 'customer' }, { by: 'user:mia', timeoutS }];
const actions = [
  { ...action, code: 'staged', approval: stages(600), reviewAmendment: () => 'keep' },
  { ...action, code: 'brief', approval: stages(1) },
  { ...action, code: 'free', approval: [] },
];

onBothDatabases((withDatabase) => {
  const desk = sharedDeployment(withDatabase, { actions });

  /** Proposes an action and sends it these commands. Once it has ended, gives it with its row. */
  async function run(code, commands, args = { order: unique() }, session_id = unique()) {
    const { actions } = desk.parley;
    const { id } = await actions.create({ session_id, code, arguments: args, customer: { id: 'kim' } });
    for (const [name, body] of commands) await actions[name](id, body);
    const ended = await actions.get(id, { waitS: 30 });
    const row = await eventually(async () => {
      const row = (await rowsOf(desk.parley, { session_id })).find((row) => row.id === id);
      expect(row.ended_at).toEqual(expect.any(String));
      return row;
    });
    expect(await rowsOf(new Parley({ url: desk.url }), { session_id })).toContainEqual(row);
    return { ended, row };
  }
  async function rowsOf(client, query) {
    const rows = [];
    for await (const row of client.audit.rows(query)) rows.push(row);
    return rows;
  }
  const kimConfirms = ['confirm', { by: 'kim' }];

  test.concurrent.each([
    ['declined', 'staged', [kimConfirms, ['decline', { by: 'mia' }]], 'mia'],
    ['cancelled', 'staged', [kimConfirms, ['cancel', {}]], null],
    ['expired', 'brief', [kimConfirms], null],
  ])('an action that is %s after one vote was not approved', async (status, code, commands, declined_by) => {
    const { row } = await run(code, commands);
    expect(row).toMatchObject({ status, approved_by: null, approved_at: null, declined_by, amended_by: null });
  });

  test.concurrent('an approved action says by whom and when, and who amended it', async () => {
    const amend = ['amend', { by: 'mia', arguments: { order: 'other' }, revision: 1 }];
    const { ended, row } = await run('staged', [kimConfirms, amend, ['confirm', { by: 'mia', revision: 2 }]]);
    const approved_at = ended.timeline.find(({ event }) => event === 'executing').at;
    expect(row).toMatchObject({ approved_by: ['kim', 'mia'], approved_at, amended_by: ['mia'], declined_by: null });
  });

  test.concurrent('`date=ended` goes by the ending', async () => {
    const { row } = await run('brief', [kimConfirms]);
    const count = async (query) => (await rowsOf(desk.parley, { session_id: row.session_id, ...query })).length;
    const [since, until, date] = [row.ended_at, row.ended_at, 'ended'];
    const queries = [{ since }, { since, date }, { until }, { until, date }];
    expect(await Promise.all(queries.map(count))).toEqual([0, 1, 1, 0]);
  });

  test.concurrent('the CSV of one code has a column for each argument', async () => {
    const session_id = unique();
    await run('free', [], { amount: -5.5, id: '=1+1', gift: false }, session_id);
    await run('free', [], { 'a.b': [{ n: 1 }], constructor: 'x' }, session_id);
    const { body } = await desk.api.get(`/v1/audit?code=free&session_id=${session_id}`);
    const [header, ...rows] = parse(body, { bom: true });
    expect(rows.map((row) => row[header.indexOf('approved_by')])).toEqual(['policy', 'policy']);
    expect([header, ...rows].map((row) => row.slice(header.indexOf('grant_ids') + 1))).toEqual([
      ['a.b', 'amount', 'constructor', 'gift', 'id'].map((name) => `arguments.${name}`),
      ['', '-5.5', '', 'false', "'=1+1"],
      ['[{"n":1}]', '', 'x', '', ''],
    ]);
  });
});
