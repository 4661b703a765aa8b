import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import { render, summaryTable, violationsIn } from './report';
import type { Plan } from './schedule';
import { createTopology } from './topology';
import type { Member } from './topology/member';
import { runTrial } from './trial';

const EXIT = { clean: 0, violation: 1, unfinished: 2 };
/** Killed processes are gone long before this. */
const TEARDOWN_MS = 10_000;

interface Options extends Plan {
  limit: number;
  keep?: boolean;
  cluster?: boolean;
}

function readOptions(argv: string[]): Options {
  const whole = (least: number, most: number) => (text: string) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
  return new Command('npm run chaos --')
    .description("Runs every flow while processes are killed and frozen, then checks Parley's promise from outside.")
    .option('--seed <n>', 'fixes the clients, the faults and their order', whole(0, 2 ** 32), 1)
    .option('--actions <n>', 'actions to propose; the other flows scale with it', whole(1, 100_000), 240)
    .option('--faults <n>', 'process faults to deal', whole(0, 10_000), 40)
    .option('--operations <n>', 'cancels, terminations and bad signals to deal', whole(0, 10_000), 24)
    .option('--limit <seconds>', 'give up after this long', whole(1, 86_400), 3600)
    .option('--cluster', "use two nodes of Temporal's production server, in place of the development server")
    .option('--keep', 'keep the logs and databases of a clean run too')
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.clean : EXIT.unfinished))
    .parse(argv)
    .opts<Options>();
}

/** Gives the exit code. However it ends, it leaves no process behind. */
export async function main(argv: string[]): Promise<number> {
  const options = readOptions(argv);
  const began = Date.now();
  const say = (line: string): void =>
    console.log(`${String(Math.round((Date.now() - began) / 1000)).padStart(4)} s  ${line}`);
  const folder = mkdtempSync(join(tmpdir(), 'parley-chaos-'));
  // Under root, PostgreSQL runs as another user, who must reach its own folder in here.
  chmodSync(folder, 0o711);
  let members: Member[] = [];
  const retire = () => Promise.all(members.map((member) => member.retire()));
  process.on('exit', () => void retire());

  async function run(): Promise<number> {
    const topology = await createTopology(options.seed, folder, options.cluster);
    ({ members } = topology);
    say(
      `Seed ${options.seed}: ${options.actions} actions, ${options.faults} process faults and ${options.operations} operations, in ${folder}`,
    );
    const sections = await runTrial(options, topology, say);
    const violations = violationsIn(sections);
    console.log(render(sections));
    console.log(summaryTable(options.seed, sections, (Date.now() - began) / 1000));
    say(`Seed ${options.seed}: ${violations === 0 ? 'no violation' : `${violations} VIOLATIONS`}`);
    return violations === 0 ? EXIT.clean : EXIT.violation;
  }
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.on(signal, () => resolve(128 + constants.signals[signal]));
    }
  });
  const overdue = pause(options.limit * 1000).then(() => {
    throw new Error(`The run took over ${options.limit} s. Raise --limit, or lower --actions.`);
  });

  const code = await Promise.race([run(), interrupted, overdue]).catch((error: unknown) => {
    console.error(error instanceof Error ? error.message : error);
    return EXIT.unfinished;
  });
  await Promise.race([retire(), pause(TEARDOWN_MS)]);
  const worthReading = members.length > 0 && (options.keep || code === EXIT.violation || code === EXIT.unfinished);
  if (worthReading) say(`The logs and both databases are in ${folder}`);
  else rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  return code;
}
