import { checkHost, type ConfigOptions, loadConfig } from '../config';
import { checkPorts } from '../ports';
import { serve, stopSignal } from '../lifecycle';
import { readyLogger, structuredLogger } from '../logger';
import { logStrayErrors } from '../stray-errors';
import { preflight } from '../temporal/preflight';
import { targetFromEnvironment } from '../temporal/target';

export interface ApiOptions extends ConfigOptions {
  host: string;
  port: number;
}

export async function api({ host, port, ...options }: ApiOptions): Promise<void> {
  const logger = structuredLogger();
  logStrayErrors(logger);
  const { config, file } = await loadConfig(options);
  checkHost(host, config);
  await checkPorts({ api: { host, port, flag: '--port' } });
  const target = targetFromEnvironment();
  // It starts all the same: `/readyz` and its 503s tell callers more than a refused connection would.
  const unreachable = await preflight(target);
  if (unreachable) logger.warn(unreachable);

  const { createApi } = await import('../services/api.js');
  const signalled = stopSignal();
  const service = await createApi({ config, target, logger });
  const { url } = await service.listen(host, port);
  readyLogger(logger).info({ url, config: file ?? null }, `Parley API is ready at ${url}`);
  await serve([service], signalled);
}
