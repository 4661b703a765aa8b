import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync } from 'node:fs';
import { findPostgres, NO_POSTGRES } from '../../chaos/topology/postgres';
import { until } from '../../examples/support-desk/until';
import { folderWith, Process } from '../support/processes';

const postgres = findPostgres();
const withPostgres = postgres ? test : test.skip;
if (!postgres) process.stderr.write(`The chaos run is skipped. ${NO_POSTGRES}\n`);

/** A run whose files, and so whose command lines, are all under a folder of its own. */
function chaos(args, env = {}) {
  const folder = folderWith();
  chmodSync(folder, 0o711);
  const run = new Process(process.execPath, ['chaos/run.mjs', ...args], { env: { TMPDIR: folder, ...env } });
  const survivors = () =>
    execFileSync('ps', ['-A', '-ww', '-o', 'pgid=,stat=,args='], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => line.includes(folder) || new RegExp(`^ *${run.pid} +[^Z ]`).test(line));
  const files = () => readdirSync(folder).filter((name) => name.startsWith('parley-chaos-'));
  return Object.assign(run, { survivors, files });
}

withPostgres(
  'a short seeded chaos run shows no violation, while its control pays twice',
  async () => {
    // This seed kills a worker and an API, terminates claims, garbles signals, and drops replies at the host.
    const run = chaos('--seed 167 --actions 10 --faults 2 --operations 2 --limit 280'.split(' '));
    const { code } = await run.exited;
    expect(run.output).toContain('no violation');
    expect(run.output).toMatch(/10 proposed, [^]* [1-9]\d* paid more than once[^]* 2 process faults/);
    expect([code, run.survivors(), run.files()]).toEqual([0, [], []]);
  },
  300_000,
);

withPostgres('Ctrl-C ends a chaos run, and leaves no process or file behind', async () => {
  const run = chaos([]);
  await run.printed(/Starting/);
  await until(() => run.survivors().some((line) => line.includes('start-dev')));
  expect((await run.signal('SIGINT', { group: true })).code).toBe(130);
  await until(() => run.survivors().length === 0);
  expect(run.files()).toEqual([]);
});

test("without PostgreSQL's programs, a chaos run says how to get them", async () => {
  const { code, stderr } = await chaos([], { PARLEY_POSTGRES_BIN: folderWith() }).exited;
  expect([code, stderr.trim()]).toEqual([2, NO_POSTGRES]);
});
