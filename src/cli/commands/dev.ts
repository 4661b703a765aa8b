import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import type { DevOptions } from '../dev/protocol';
import { Reloader } from '../dev/reloader';
import { devEnvFiles, loadEnvFiles } from '../env-files';
import { CliError } from '../errors';
import { serve, stopSignal } from '../lifecycle';
import { checkPorts, LOOPBACK } from '../ports';
import { locateTemporalCli } from '../temporal/locate';

export interface DevHooks {
  /** Runs once everything is up and the addresses are printed. */
  onReady?(apiUrl: string): Promise<void>;
}

export async function dev(options: DevOptions, hooks: DevHooks): Promise<void> {
  const apps = new Reloader(options, { ...process.env });
  try {
    loadEnvFiles(devEnvFiles(options));
    await runWithTemporal(apps, options, hooks);
  } finally {
    await apps.kill();
  }
}

async function runWithTemporal(apps: Reloader, options: DevOptions, hooks: DevHooks): Promise<void> {
  // Temporal starts while the app loads the configuration. But a first start that fails on it should leave nothing.
  const loading = apps.load();
  loading.catch(() => undefined);
  const [{ lockDataFolder }, { DEV_NAMESPACE, startDevServer }] = await Promise.all([
    import('../data-folder.js'),
    import('../temporal/server.js'),
    existsSync(options.data) || loading,
  ]);
  const data = await lockDataFolder(options.data);
  const ports = await checkPorts({
    api: { host: options.host, port: options.port, flag: '--port' },
    temporal: { port: options.temporalPort, flag: '--temporal-port' },
    ui: { port: options.uiPort, flag: '--ui-port' },
  });
  const temporal = await startDevServer({
    cli: await locateTemporalCli((line) => console.error(line)),
    port: ports.temporal,
    uiPort: ports.ui,
    file: data.temporalFile,
    onSpawn: (pid) => data.recordServer(pid, ports.temporal),
  });
  try {
    const loaded = await loading;
    const signalled = stopSignal();
    const uiUrl = `http://${LOOPBACK}:${ports.ui}`;
    const target = { namespace: DEV_NAMESPACE, connection: { address: temporal.address } };
    const api = await apps.start({ target, uiUrl, databaseUrl: data.databaseUrl });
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
    await Promise.race([Promise.all([serve([apps], draining), hooks.onReady?.(api.url)]), crashed]);
  } finally {
    await apps.kill();
    await temporal.stop();
    data.release();
  }
}
