import { cpus, loadavg } from 'node:os';
import { Argument, Command } from 'commander';
import { noTarget, type Figure } from './measure';
import { stopAll } from './processes';
import { withRig } from './rig';
import { cardBurst, cardLatency } from './scenarios/connectors';
import { cost, minute } from './scenarios/cost';
import { cancel, erasure, firstScreen, reply, start } from './scenarios/everyday';
import { gateway } from './scenarios/gateway';
import { audit, feed, frontends, idleReaders, journalCost, pages, search } from './scenarios/journal';
import { limitCheck, limitCost } from './scenarios/limits';
import { peer } from './scenarios/peer';
import { profile } from './scenarios/profile';
import { page } from './scenarios/react';
import { readers, room } from './scenarios/rooms';
import { memory, open, streams, streamsOnOneCore } from './scenarios/scale';
import { actions, dev, receiver, waits, waking } from './scenarios/speed';
import { drafts, longTurn, paused } from './scenarios/turns';
import { waiters } from './scenarios/waiters';

const SCENARIOS = {
  waking,
  waiters,
  waits,
  actions,
  receiver,
  limit: limitCost,
  ledger: limitCheck,
  gateway,
  peer,
  profile,
  streams,
  cost,
  minute,
  journal: journalCost,
  feed,
  idle: idleReaders,
  frontends,
  pages,
  search,
  audit,
  paused,
  drafts,
  turn: longTurn,
  cards: cardLatency,
  burst: cardBurst,
  react: page,
  dev,
  memory,
  open,
  room,
  readers,
  start,
  erasure,
  cancel,
  reply,
  console: firstScreen,
  core: streamsOnOneCore,
};
type Name = keyof typeof SCENARIOS;

/** These mostly wait, and what they count does not depend on spare CPU time, so they run at the same time. */
const SIDE_BY_SIDE: Name[] = ['minute', 'burst'];

/** A scenario that takes this long is stuck. */
const SCENARIO_LIMIT_MS = 15 * 60_000;

function row({ work, measured, target, met }: Figure): string {
  const verdict = met ? 'yes' : '**no**';
  return `| ${work} | ${measured} | ${target ?? ''} | ${target ? verdict : ''} |`;
}

function abandon(reason: string): void {
  console.error(reason);
  void stopAll().then(() => process.exit(1));
}

/** Prints its rows. False if it failed, which does not end the run. */
async function run(name: Name, options: { cluster?: boolean }): Promise<boolean> {
  const began = Date.now();
  const limit = setTimeout(() => abandon(`"${name}" did not finish.`), SCENARIO_LIMIT_MS);
  const figures = await withRig(SCENARIOS[name], options).catch((error: unknown) => console.error(error));
  clearTimeout(limit);
  for (const figure of figures ?? [noTarget(`\`${name}\``, '**failed**')]) console.log(row(figure));
  console.error(`${name} took ${Math.round((Date.now() - began) / 1000)} s`);
  return figures !== undefined;
}

/** Prints a Markdown table. A missed target is reported there, and is no error. */
export async function main(argv: string[]): Promise<number> {
  const all = Object.keys(SCENARIOS) as Name[];
  const command = new Command('npm run bench --')
    .description('Measures Parley over REST, beside bare Temporal workflows on the same server.')
    .addArgument(new Argument('[scenarios...]', 'default: all').choices(all))
    .option('--cluster', "use two nodes of Temporal's production server, in place of the development server")
    .parse(argv);
  const { args } = command;
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => abandon('Stopped.'));

  console.log(
    `${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}, load ${loadavg()[0]?.toFixed(1)}\n`,
  );
  console.log('| Work | Measured | Target | Met |\n| --- | --- | --- | --- |');
  const options = command.opts<{ cluster?: boolean }>();
  const names = args.length > 0 ? (args as Name[]) : all;
  const together = options.cluster ? [] : names.filter((name) => SIDE_BY_SIDE.includes(name));
  const finished: boolean[] = [];
  for (const name of names.filter((name) => !together.includes(name))) finished.push(await run(name, options));
  finished.push(...(await Promise.all(together.map((name) => run(name, options)))));
  return finished.every(Boolean) ? 0 : 1;
}
