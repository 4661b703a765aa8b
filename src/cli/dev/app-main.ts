import { inspect } from 'node:util';
import type { Logger } from 'pino';
import type { ParleyConfig } from '../../config';
import { exclusiveChannels } from '../../config/connectors';
import { checkHost, loadConfig } from '../config';
import { devEnvFiles, loadEnvFiles } from '../env-files';
import { reasonOf } from '../errors';
import { exitWhenFlushed, type Service } from '../lifecycle';
import { readableLogger } from '../logger';
import type { Address, ApiService } from '../services/api';
import { logStrayErrors } from '../stray-errors';
import type { AppSteps, DevOptions, Loaded, StepReply, StepRequest, DevEnvironment } from './protocol';
import { trackSources } from './sources';

/* The child process of `parley dev`, which runs one version of the configuration. */

class App implements AppSteps {
  // Each step sets what the next ones use.
  private loadedSources!: () => string[];
  private logger!: Logger;
  private config!: ParleyConfig;
  private host!: string;
  private worker!: Service;
  private api!: ApiService;

  async prepare(options: DevOptions): Promise<void> {
    loadEnvFiles(devEnvFiles(options));
    // The API's modules come after the configuration, which may instrument them.
    await importWorker();
    this.loadedSources = trackSources();
  }

  async load(options: DevOptions): Promise<Loaded> {
    this.logger = readableLogger();
    logStrayErrors(this.logger);
    const { config, file } = await loadConfig(options);
    checkHost(options.host, config);
    this.config = config;
    this.host = options.host;
    return { file, sources: this.loadedSources() };
  }

  async start({ target, uiUrl, databaseUrl }: DevEnvironment): Promise<void> {
    const [{ startWorker }, { workflowBundle }] = await importWorker();
    const { createApi } = await import('../services/api.js');
    const { logger } = this;
    const config = { ...this.config, database: this.config.database ?? databaseUrl };
    const ownChannels = exclusiveChannels(config);
    const bundle = await workflowBundle(config);
    this.api = await createApi({ config: withUiLink(uiUrl, config), target, logger });
    this.worker = await startWorker({ config, target, bundle, ownChannels, logger });
    this.worker.failure?.catch(fail);
  }

  listen(port: number): Promise<Address> {
    return this.api.listen(this.host, port);
  }

  async stop(): Promise<void> {
    const [closed, drained] = [this.api.stop(), this.worker.stop()];
    Promise.all([closed, drained]).then(exitWhenFlushed, fail);
    await closed;
  }
}

function importWorker() {
  return Promise.all([import('../services/worker.js'), import('../bundle.js')]);
}

/** Lets the console link to the Temporal UI, unless it is turned off or names another. */
function withUiLink(uiUrl: string, config: ParleyConfig): ParleyConfig {
  if (config.console === false) return config;
  const page = config.console === true ? undefined : config.console;
  return { ...config, console: { ...page, temporalUiUrl: page?.temporalUiUrl ?? uiUrl } };
}

function reply(message: StepReply, onSent: () => void = () => {}): void {
  process.send?.(message, onSent);
}

function fail(error: unknown): void {
  process.exitCode = 1;
  const stack = error instanceof Error ? inspect(error) : undefined;
  reply({ kind: 'failed', message: reasonOf(error), stack }, () => void exitWhenFlushed());
}

const app = new App();
process.on('message', ({ step, argument }: StepRequest) => {
  app[step](argument as never).then((value) => reply({ kind: 'done', value }), fail);
});

// The kernel closes the channel however `parley dev` ends. After its `kill -9`, this process must not run on.
const crash = (): boolean => process.kill(process.pid, 'SIGKILL');
process.on('disconnect', crash);
if (!process.connected) crash();
// A terminal or a service manager signals every process at once. `parley dev` decides when this one stops.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
