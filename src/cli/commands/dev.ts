import { relative } from 'node:path';
import type { ParleyConfig } from '../../config';
import { isWecomChannel } from '../../config/channels';
import { type ConfigOptions, loadConfig } from '../config';
import { claimDataFolder } from '../data-folder';
import { CliError } from '../errors';
import { checkHost } from '../host';
import { serve, stopSignal } from '../lifecycle';
import { readableLogger } from '../logger';
import { checkPorts, LOOPBACK } from '../ports';
import { locateTemporalCli } from '../temporal/locate';
import { DEV_NAMESPACE, startDevServer } from '../temporal/server';

export interface DevOptions extends ConfigOptions {
  data: string;
  host: string;
  port: number;
  temporalPort: number;
  uiPort: number;
}

export interface DevHooks {
  /** Runs once everything is up and the addresses are printed. */
  onReady?(apiUrl: string): Promise<void>;
}

export async function dev(options: DevOptions, hooks: DevHooks): Promise<void> {
  const { host, port } = options;
  const logger = readableLogger();
  const loaded = await loadConfig(options);
  checkHost(host, loaded.config);
  const data = await claimDataFolder(options.data);
  const config = { ...loaded.config, database: loaded.config.database ?? data.databaseUrl };
  const ports = await checkPorts({
    api: { host, port, flag: '--port' },
    temporal: { port: options.temporalPort, flag: '--temporal-port' },
    ui: { port: options.uiPort, flag: '--ui-port' },
  });
  const cli = await locateTemporalCli((line) => console.error(line));

  // The server takes about as long to start as the rest takes to load, so the two overlap.
  const [temporal, { startApi }, { startWorker }, bundle] = await Promise.all([
    startDevServer({
      cli,
      port: ports.temporal,
      uiPort: ports.ui,
      file: data.temporalFile,
      onSpawn: (pid) => data.recordServer(pid, ports.temporal),
    }),
    import('../services/api.js'),
    import('../services/worker.js'),
    import('../bundle.js').then(({ workflowBundle }) => workflowBundle(config.dataConverter)),
  ]);
  try {
    const signalled = stopSignal();
    const target = { namespace: DEV_NAMESPACE, connection: { address: temporal.address } };
    const channels = Object.entries(config.channels ?? {});
    const ownChannels = channels.filter(([, channel]) => isWecomChannel(channel)).map(([name]) => name);
    const worker = await startWorker({ config, target, bundle, ownChannels, logger });
    const uiUrl = `http://${LOOPBACK}:${ports.ui}`;
    const api = await startApi({ config: linkedTo(uiUrl, config), target, host, port, logger });
    const crashed = temporal.ended.then((reason) => {
      throw new CliError(`The Temporal server stopped (${reason}). Run \`parley dev\` again to carry on.`);
    });

    console.log(`Parley is ready.

  API          ${api.url}
  API docs     ${api.url}/docs
  Temporal UI  ${uiUrl}
  Temporal     ${temporal.address}
  Config       ${loaded.file ? relative('.', loaded.file) : 'none (`parley init` writes one)'}
  Data         ${options.data}
`);
    const draining = signalled.then(() => console.log('Finishing what is under way. Ctrl-C again stops at once.'));
    const serving = serve([worker, api], draining);
    await Promise.race([Promise.all([serving, hooks.onReady?.(api.url)]), crashed]);
  } finally {
    await temporal.stop();
    data.release();
  }
}

/** Lets the console link to the Temporal UI, unless it is turned off or names another. */
function linkedTo(uiUrl: string, config: ParleyConfig): ParleyConfig {
  if (config.console === false) return config;
  const page = config.console === true ? undefined : config.console;
  return { ...config, console: { ...page, temporalUiUrl: page?.temporalUiUrl ?? uiUrl } };
}
