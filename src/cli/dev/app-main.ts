import { inspect } from 'node:util';
import type { Logger } from 'pino';
import type { ParleyConfig } from '../../config';
import { exclusiveChannels } from '../../config/connectors';
import { loadConfig } from '../config';
import { devEnvFiles, loadEnvFiles } from '../env-files';
import { reasonOf } from '../errors';
import { checkHost } from '../ports';
import { exitWhenFlushed, type Service } from '../lifecycle';
import { readableLogger } from '../logger';
import type { Address, ApiService } from '../services/api';
import { logStrayErrors } from '../stray-errors';
import type { AppSteps, DevOptions, Loaded, StepReply, StepRequest, DevEnvironment } from './protocol';
import { loadedSources } from './sources';

/* The child process of `parley dev`, which runs one version of the configuration. */

class App implements AppSteps {
  // Each step sets what the next ones use.
  private logger!: Logger;
  private config!: ParleyConfig;
  private host!: string;
  private modules!: ReturnType<typeof importServices>;
  private worker!: Service;
  private api!: ApiService;

  async load(options: DevOptions): Promise<Loaded> {
    loadEnvFiles(devEnvFiles(options));
    this.logger = readableLogger();
    logStrayErrors(this.logger);
    const { config, file } = await loadConfig(options);
    checkHost(options.host, config);
    this.config = config;
    this.host = options.host;
    const sources = loadedSources();
    // Temporal takes about as long to start as these take to load, so the two overlap.
    this.modules = new Promise((resolve) => setImmediate(resolve)).then(importServices);
    return { file, sources };
  }

  async start({ target, uiUrl, databaseUrl }: DevEnvironment): Promise<void> {
    const [{ createApi }, { startWorker }, { workflowBundle }] = await this.modules;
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

function importServices() {
  return Promise.all([import('../services/api.js'), import('../services/worker.js'), import('../bundle.js')]);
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
