import { isLoopback } from '../api/shared/loopback';
import type { ParleyConfig } from '../config';
import { requiresCredentials, weakSecrets } from '../config/auth';
import { CliError } from './errors';

/** Refuses a host other than loopback if there is no `auth`, or a secret in it could be guessed. */
export function checkHost(host: string, { auth }: ParleyConfig): void {
  if (isLoopback(host)) return;
  if (!requiresCredentials(auth)) {
    throw new CliError(`--host ${host} would let anyone in. Add \`auth\` to the configuration, or stay on loopback.`);
  }
  const [weak] = weakSecrets(auth);
  if (weak) throw new CliError(`--host ${host} serves other machines, and ${weak}`);
}
