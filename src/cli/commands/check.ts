import { unescape } from 'node:querystring';
import { Client } from '@temporalio/client';
import { inspectChannel } from '../../client/chats/inspection';
import { contextOf, ParleyClient } from '../../client/parley-client';
import type { ParleyConfig } from '../../config';
import { authWarnings } from '../../config/auth';
import { connectorChannels } from '../../config/connectors';
import { whyNoLedger } from '../../config/limits';
import type { Finding } from '../../config/platforms/connector';
import { isRecord } from '../../domain/shared/json';
import { oneLine } from '../../domain/shared/text';
import { notify } from '../check/notify';
import { checkDatabase, checkSignIn, checkTemporal, checkWorkers, DEV_DATABASE } from '../check/services';
import { type ConfigOptions, loadConfig } from '../config';
import { reasonOf } from '../errors';
import { stopSignal } from '../lifecycle';
import { connect, targetFromEnvironment, type TemporalTarget } from '../temporal/target';

export interface CheckOptions extends ConfigOptions {
  notify?: string;
  wait: number;
}

const SECRET_NAME = /secret|token|pass|key$/i;
/** A shorter one may be an ordinary word of a message. */
const SHORTEST_HIDDEN = 8;

/** Whatever is named like a secret, and the password of any URL. */
function* secretsIn(value: unknown, name = '', depth = 0): Generator<string> {
  if (typeof value === 'string') {
    const password = URL.parse(value)?.password ?? '';
    yield* SECRET_NAME.test(name) ? [value.trim()] : [password, unescape(password)];
  } else if (depth < 6 && (isRecord(value) || Array.isArray(value))) {
    for (const [key, inner] of Object.entries(value))
      yield* secretsIn(inner, Array.isArray(value) ? name : key, depth + 1);
  }
}

/** Prints one line. A service's own words, or those of the host's connector, may repeat a secret. */
function print({ about, status, text }: Finding, config: ParleyConfig = {}): void {
  const { auth, channels, email, database } = config;
  const secrets = [...secretsIn({ auth, channels, email, database, env: process.env })];
  const hidden = secrets
    .filter(({ length }) => length >= SHORTEST_HIDDEN)
    .sort((a, b) => b.length - a.length)
    .reduce((line, secret) => line.replaceAll(secret, '***'), text);
  console.log(`${(status === 'fail' ? 'FAIL' : status).padEnd(4)}  ${about.padEnd(20)}  ${oneLine(hidden, 1000)}`);
  if (status === 'fail') process.exitCode = 1;
}

async function load(options: ConfigOptions): Promise<{ config: ParleyConfig; target: TemporalTarget }> {
  const { config, file } = await loadConfig(options);
  const lack = whyNoLedger(config);
  if (lack) throw new Error(`${lack} ${DEV_DATABASE}`);
  const target = targetFromEnvironment();
  const warnings = [...authWarnings(config.auth), ...(file ? [] : ['There is no file. Write one with `parley init`.'])];
  const status = warnings.length > 0 ? 'warn' : 'ok';
  print({ about: 'configuration', status, text: warnings.join(' ') || `${file}` });
  return { config, target };
}

function clientFor(config: ParleyConfig, target: TemporalTarget): ParleyClient {
  const client = new Client({
    connection: connect(target),
    namespace: target.namespace,
    plugins: [...(config.plugins ?? [])],
    interceptors: config.interceptors?.client,
  });
  return new ParleyClient({ ...config, client, log: { warn() {} } });
}

export async function check({ notify: subject, wait, ...options }: CheckOptions): Promise<void> {
  const loaded = await load(options).catch((error: unknown) =>
    print({ about: 'configuration', status: 'fail', text: reasonOf(error) }),
  );
  if (!loaded) return;
  const { config, target } = loaded;
  const report = (finding: Finding): void => print(finding, config);

  // All run at once, so that several services which are away cost one wait. They are printed in order.
  const temporal = checkTemporal(target, config);
  // A journal would migrate the database.
  const context = temporal.then(([reached]) =>
    reached?.status === 'fail' ? undefined : contextOf(clientFor({ ...config, journal: false }, target)),
  );
  const database = checkDatabase(config, target.namespace);
  const checks = [
    temporal,
    context.then(async (reached) => (reached ? [await checkWorkers(reached)] : [])),
    database.then((finding) => [finding]),
    checkSignIn(config),
    ...connectorChannels(config).map(async (channel) => {
      const findings = await inspectChannel(channel, channel.connector.exclusive ? await context : undefined);
      return findings.map((finding) => ({ ...finding, about: `${channel.name} ${finding.about}` }));
    }),
  ];
  // Each is awaited in its turn below, and must not count as unhandled until then.
  void Promise.allSettled(checks);
  for (const findings of checks) (await findings).forEach(report);

  if (subject === undefined) return;
  const [reached, attributes] = await temporal;
  const obstacle = [reached, attributes, await database].find((finding) => finding?.status === 'fail');
  if (obstacle)
    return report({ about: 'notify', status: 'fail', text: `Nothing was sent. Mend "${obstacle.about}" first.` });
  const stopping = new AbortController();
  void stopSignal().then(() => stopping.abort());
  await notify(clientFor(config, target), { subject, waitS: wait, stopped: stopping.signal, report });
}
