import { type ChildProcess, fork } from 'node:child_process';
import { join } from 'node:path';
import { CliError } from '../errors';
import type { AppSteps, DevOptions, StepReply, StepRequest } from './protocol';

type Result<Step extends keyof AppSteps> = Awaited<ReturnType<AppSteps[Step]>>;

/** The child process that runs one version of the configuration, as `parley dev` sees it. */
export class AppProcess {
  /** Resolves when the process has ended: with nothing if it drained when told to, and otherwise with the cause. */
  readonly ended: Promise<CliError | undefined>;
  /** Resolves when the process is ready to load the configuration. */
  readonly prepared: Promise<void>;
  private readonly child: ChildProcess;
  private onDone?: (value: unknown) => void;
  private toldToStop = false;

  constructor(options: DevOptions, env: NodeJS.ProcessEnv) {
    this.child = fork(join(__dirname, 'app-main.js'), { env });
    let failure: CliError | undefined;
    // A hook's own libraries may send messages too.
    this.child.on('message', (reply: StepReply | null) => {
      if (reply?.kind === 'done') this.onDone?.(reply.value);
      if (reply?.kind === 'failed') failure ??= new CliError(reply.message, { cause: reply.stack });
    });
    this.ended = new Promise((resolve) => {
      this.child.on('error', (error) => resolve(new CliError(error.message, { cause: error })));
      this.child.once('close', (code, signal) => {
        if (this.toldToStop && code === 0) return resolve(undefined);
        resolve(failure ?? new CliError(`The worker and the API stopped (${signal ?? `exit code ${code}`}).`));
      });
    });
    this.prepared = this.run('prepare', options);
    // A spare may be killed before anybody has waited for it.
    this.prepared.catch(() => undefined);
  }

  /** Runs one step in the process. Rejects if the step fails, by which time the process has ended. */
  async run<Step extends keyof AppSteps>(step: Step, ...[argument]: Parameters<AppSteps[Step]>): Promise<Result<Step>> {
    this.toldToStop ||= step === 'stop';
    const done = new Promise((resolve) => (this.onDone = resolve));
    // If the process has gone, `ended` says why.
    this.child.send({ step, argument } satisfies StepRequest, () => {});
    const ended = this.ended.then((failure) => failure && Promise.reject(failure));
    return (await Promise.race([done, ended])) as Result<Step>;
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.ended;
  }
}
