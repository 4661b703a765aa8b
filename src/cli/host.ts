import { isLoopback } from '../api/shared/loopback';
import type { ParleyConfig } from '../config';
import { requiresCredentials } from '../config/auth';
import { CliError } from './errors';

/** Refuses a host other than loopback if there is no `auth`, since every caller could then do everything. */
export function checkHost(host: string, config: ParleyConfig): void {
  if (requiresCredentials(config.auth) || isLoopback(host)) return;
  throw new CliError(`--host ${host} would let anyone in. Add \`auth\` to the configuration, or stay on loopback.`);
}
