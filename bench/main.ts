import { cpus, loadavg } from 'node:os';
import { Argument, Command } from 'commander';
import type { Figure } from './measure';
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
import { memory, open, resident, streams, streamsOnOneCore } from './scenarios/scale';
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
  resident,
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
  for (const name of args.length > 0 ? (args as Name[]) : all) {
    const limit = setTimeout(() => abandon(`"${name}" did not finish.`), SCENARIO_LIMIT_MS);
    for (const figure of await withRig(SCENARIOS[name], command.opts())) console.log(row(figure));
    clearTimeout(limit);
  }
  return 0;
}
