import { prepareDatabase } from '../../store';
import { type ConfigOptions, loadConfig } from '../config';
import { CliError, codeOf, reasonOf } from '../errors';
import { readableLogger } from '../logger';
import { logStrayErrors } from '../stray-errors';
import { addSearchAttributes, missingSearchAttributes, SEARCH_ATTRIBUTES } from '../temporal/search-attributes';
import { probe, type TemporalTarget, targetFromEnvironment } from '../temporal/target';

export type SetupOptions = Pick<ConfigOptions, 'config'>;

/** The gRPC status when another `parley setup` got there first. */
const ALREADY_EXISTS = 6;

export async function setup(options: SetupOptions): Promise<void> {
  logStrayErrors(readableLogger());
  const { config } = await loadConfig(options);
  const target = targetFromEnvironment();
  await registerSearchAttributes(target);
  if (config.database) await migrate(config.database, target.namespace);
  else console.log('No database is configured. Rooms and the journal need one: set `database` or PARLEY_DATABASE_URL.');
}

async function registerSearchAttributes(target: TemporalTarget): Promise<void> {
  const { namespace } = target;
  const probed = await probe(target, async (connection) => {
    const missing = await missingSearchAttributes(connection, namespace);
    if (missing.length === 0) return 'were already registered';
    await addSearchAttributes(connection, namespace, missing).catch((error: unknown) => {
      if (codeOf(error) !== ALREADY_EXISTS) throw error;
    });
    return 'are now registered';
  });
  switch (probed.kind) {
    case 'done':
      return console.log(`The search attributes ${SEARCH_ATTRIBUTES.join(' and ')} ${probed.value} in ${namespace}.`);
    case 'not_allowed':
      return console.log(instructions(namespace));
    case 'unreachable':
      throw new CliError(probed.message);
  }
}

function instructions(namespace: string): string {
  const each = (flags: (name: string) => string): string => SEARCH_ATTRIBUTES.map(flags).join(' ');
  return `These credentials may not manage the search attributes of ${namespace}. Unless it is done, have an administrator run:

  on Temporal Cloud:
    tcld namespace search-attributes add --namespace ${namespace} ${each((name) => `--search-attribute ${name}=Keyword`)}
  on a cluster of your own:
    temporal operator search-attribute create --namespace ${namespace} ${each((name) => `--name ${name} --type Keyword`)}
`;
}

async function migrate(url: string, namespace: string): Promise<void> {
  try {
    await prepareDatabase(url, namespace);
  } catch (failure) {
    const { message, cause: error } = failure as Error;
    if (!error) throw new CliError(message);
    throw new CliError(`Cannot migrate the database (${reasonOf(error)}). Check \`database\` or PARLEY_DATABASE_URL.`);
  }
  console.log('The database is up to date.');
}
