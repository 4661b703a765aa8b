import { basename } from 'node:path';

/** A part of a long-running command. */
export interface Service {
  /** Rejects if the service ends by itself. */
  failure?: Promise<never>;
  /** Resolves when what was under way has finished. */
  stop(): Promise<void>;
}

/** npm passes on a Ctrl-C that the terminal has already sent, so a signal this soon is no second request. */
const ECHO_MS = 1_000;
/** Node has no event for a parent's end, and asking costs one system call. */
const PARENT_POLL_MS = 200;
const FIRST_PARENT = process.ppid;

/** npm and npx pass a signal only to their shell, and some shells then end without passing it on. */
function isInForegroundOfNpm(): boolean {
  const script = process.env.npm_lifecycle_script ?? '';
  const program = basename(process.argv[1] ?? 'parley');
  return script.split(/[\s/]/).includes(program) && !/(?<![&>])&(?!&)/.test(script);
}

/** Resolves on SIGINT or SIGTERM. A second one ends the process at once, which is a crash like any other. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    if (isInForegroundOfNpm()) setInterval(() => process.ppid !== FIRST_PARENT && resolve(), PARENT_POLL_MS).unref();
    let firstAt: number | undefined;
    for (const signal of ['SIGINT', 'SIGTERM']) {
      process.on(signal, () => {
        firstAt ??= Date.now();
        if (Date.now() - firstAt > ECHO_MS) process.exit(1);
        resolve();
      });
    }
  });
}

/**
 * Drains the services once `until` resolves. A failure, before or during that, is thrown without waiting: with
 * Temporal gone, a worker could try for ever to report what it has finished.
 */
export async function serve(services: Service[], until: Promise<void>): Promise<void> {
  const drained = until.then(() => Promise.all(services.map((service) => service.stop())));
  await Promise.race([drained, ...services.flatMap(({ failure }) => failure ?? [])]);
}

/** Ends the process, which a configuration's own pools and timers would keep alive, once its output is written. */
export async function exitWhenFlushed(): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit();
}
