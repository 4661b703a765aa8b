import { url as debuggerUrl } from 'node:inspector';
import { resolve } from 'node:path';
import { CONFIG_NAMES } from '../config-names';
import { contentsOf, DEFAULT_ENV_FILE } from '../env-files';
import { reasonOf } from '../errors';
import type { Service } from '../lifecycle';
import type { Address } from '../services/api';
import { AppProcess } from './app';
import type { DevOptions, Loaded, DevEnvironment } from './protocol';
import { SourceWatcher } from './sources';

/** So that a spare does not slow the first requests, and a short run pays for none. */
const SPARE_AFTER_MS = 1000;

/**
 * Keeps one app serving, and replaces it when a file of its configuration changes.
 *
 * A new app first loads the configuration, and is killed if a newer change arrives meanwhile. It then starts its worker
 * beside the old one. Only if both steps succeed does the old app give up the API's port and drain. If either fails,
 * the old app goes on serving. Between reloads, a spare app waits with Parley's own code loaded.
 */
export class Reloader implements Service {
  readonly failure: Promise<never>;
  private fail!: (error: unknown) => void;
  /** Every process that has not ended: the one that serves, one that is starting or spare, and any that still drain. */
  private readonly apps = new Set<AppProcess>();
  private readonly watcher = new SourceWatcher(() => this.queueReload());
  private serving: AppProcess;
  private starting?: AppProcess;
  /** `envFiles` is what those held when it read them. */
  private spare?: { app: AppProcess; envFiles: string };
  private spareTimer?: NodeJS.Timeout;
  private markStarted!: () => void;
  /** Reloads run one after another, and none before the first app serves. */
  private reloads = new Promise<void>((resolve) => (this.markStarted = resolve));
  private changes = 0;
  private isStopping = false;
  private environment!: DevEnvironment;
  private port!: number;

  /** `env` is the environment before any env file was read, since each app reads those afresh. */
  constructor(
    private readonly options: DevOptions,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.failure = new Promise((_resolve, reject) => (this.fail = reject));
    // Until `start` has returned, its caller gets the same failure from the step that was running.
    this.failure.catch(() => undefined);
    this.serving = this.spawn();
  }

  /** Checks the configuration, which needs no Temporal. */
  async load(): Promise<Loaded> {
    await this.serving.prepared;
    const loaded = await this.serving.run('load', this.options);
    this.watch(loaded);
    return loaded;
  }

  async start(environment: DevEnvironment): Promise<Address> {
    await this.serving.run('start', environment);
    const address = await this.serving.run('listen', this.options.port);
    this.environment = environment;
    this.port = address.port;
    this.markStarted();
    this.prepareSpare();
    return address;
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    await Promise.all([this.starting?.kill(), this.spare?.app.kill()]);
    await this.reloads;
    this.watcher.close();
    await this.serving.run('stop');
    await Promise.all([...this.apps].map((app) => app.ended));
  }

  async kill(): Promise<void> {
    this.isStopping = true;
    this.watcher.close();
    await Promise.all([...this.apps].map((app) => app.kill()));
  }

  private spawn(): AppProcess {
    const app = new AppProcess(this.options, this.env);
    this.apps.add(app);
    void app.ended.then((failure) => {
      this.apps.delete(app);
      if (app === this.spare?.app) this.spare = undefined;
      if (failure && app === this.serving) this.fail(failure);
    });
    return app;
  }

  /** Under a debugger there is none, since the last address printed must be that of the app that serves. */
  private prepareSpare(): void {
    if (debuggerUrl() !== undefined) return;
    this.spareTimer = setTimeout(() => {
      if (!this.isStopping) this.spare = { envFiles: contentsOf(this.envFiles()), app: this.spawn() };
    }, SPARE_AFTER_MS).unref();
  }

  private takeSpare(): AppProcess | undefined {
    const { spare } = this;
    clearTimeout(this.spareTimer);
    this.spare = undefined;
    if (spare?.envFiles === contentsOf(this.envFiles())) return spare.app;
    void spare?.app.kill();
    return undefined;
  }

  private envFiles(): string[] {
    return (this.options.envFile ?? [DEFAULT_ENV_FILE]).map((name) => resolve(name));
  }

  private watch({ file, sources }: Loaded): void {
    this.watcher.watch(
      [...sources, ...this.envFiles(), ...(file ? [file] : CONFIG_NAMES)].map((name) => resolve(name)),
    );
  }

  /** Kills any app that is still loading an older change, since a broken configuration may never finish loading. */
  private queueReload(): void {
    const change = ++this.changes;
    const isLatest = (): boolean => change === this.changes && !this.isStopping;
    void this.starting?.kill();
    this.reloads = this.reloads
      .then(() => (isLatest() ? this.reload(isLatest).then(() => this.prepareSpare()) : undefined))
      .catch(this.fail);
  }

  private async reload(isLatest: () => boolean): Promise<void> {
    const next = this.takeSpare() ?? this.spawn();
    try {
      this.starting = next;
      await next.prepared;
      const loaded = await next.run('load', this.options);
      // Once started, the new app's worker may be running a hook, so later changes drain it and do not kill it.
      this.starting = undefined;
      if (!isLatest()) return await next.kill();
      this.watch(loaded);
      await next.run('start', this.environment);
    } catch (error) {
      this.watcher.watchNeighboursToo();
      if (isLatest()) console.error(`parley: ${reasonOf(error)}\nThe last good configuration is still running.`);
      return;
    }
    const previous = this.serving;
    this.serving = next;
    await previous.run('stop');
    await next.run('listen', this.port);
    console.log('Reloaded the configuration.');
  }
}
