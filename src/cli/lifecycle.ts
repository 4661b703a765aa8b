import { basename } from 'node:path';

/** A part of a long-running command. */
export interface Service {
  /** Rejects if the service ends by itself. */
  failure?: Promise<never>;
  /** Resolves when what was under way has finished. */
  stop(): Promise<void>;
}

/** npm forwards a Ctrl-C that the terminal has already delivered, so a second signal this soon is the same request. */
const DUPLICATE_SIGNAL_MS = 1_000;
/** Node has no event for the exit of a parent process, so it is polled. Each poll is one system call. */
const PARENT_POLL_MS = 200;
const FIRST_PARENT = process.ppid;

/**
 * npm and npx signal only the shell that they started, and some shells then exit without passing the signal on. In the
 * foreground of such a script, the parent's exit therefore counts as a request to stop.
 */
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
        if (Date.now() - firstAt > DUPLICATE_SIGNAL_MS) process.exit(1);
        resolve();
      });
    }
  });
}

/**
 * Stops the services gracefully once `until` resolves. If one fails first, or while stopping, this throws at once and
 * does not wait for the others: with Temporal gone, a worker could try for ever to report what it has finished.
 */
export async function serve(services: Service[], until: Promise<void>): Promise<void> {
  const drained = until.then(() => Promise.all(services.map((service) => service.stop())));
  await Promise.race([drained, ...services.flatMap(({ failure }) => failure ?? [])]);
}

/** Exits once the output is written. A configuration's own pools and timers would otherwise keep the process alive. */
export async function exitWhenFlushed(): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit();
}
