import { randomUUID } from 'node:crypto';
import type { ParleyConfig } from '../config';
import { requiresCredentials } from '../config/auth';
import { Parley } from '../sdk/http';
import { load } from './load';

/** A running Parley that belongs to one test, or to one file of tests. */
export interface TestParley {
  /** The API's address, on loopback. */
  url: string;
  /** A client that calls as `service`, whatever the configuration's `auth`. */
  parley: Parley;
  /** Stops everything and deletes its data. */
  stop: () => Promise<void>;
}

/**
 * Starts the real Parley for a test: a Temporal server of its own, a worker and the API, all on free ports. Hooks run
 * in the test's process, so they can share its variables and spies.
 *
 * @example
 * const { parley, stop } = await startParley({ actions: [refund] });
 * const { id } = await parley.actions.create({ session_id: 's', code: 'refund', arguments: { order_id: 'A-1' }, customer: { id: 'c' } });
 * await parley.actions.confirm(id, { by: 'c' }, { waitS: 30 });
 * await stop();
 */
export async function startParley(config: ParleyConfig = {}): Promise<TestParley> {
  const { auth } = config;
  const key = requiresCredentials(auth) ? randomUUID() : undefined;
  const withKey = key ? { auth: { ...auth, keys: [...(auth?.keys ?? []), { key, role: 'service' as const }] } } : {};
  const { url, stop } = await load('testing/services').startServices({ ...config, ...withKey });
  return { url, parley: new Parley({ url, key }), stop };
}
