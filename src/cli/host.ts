import { isLoopback } from '../api/shared/loopback';
import type { ParleyConfig } from '../config';
import { requiresCredentials } from '../config/auth';
import { CliError } from './errors';

/** With no credentials to check, every caller may do everything, so none but this machine may call. */
export function checkHost(host: string, config: ParleyConfig): void {
  if (requiresCredentials(config.auth) || isLoopback(host)) return;
  throw new CliError(`--host ${host} would let anyone in. Add \`auth\` to the configuration, or stay on loopback.`);
}
