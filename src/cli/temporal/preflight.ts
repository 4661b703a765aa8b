import { Client, type Connection } from '@temporalio/client';
import { SESSION_ATTRIBUTE, STATUS_ATTRIBUTE } from '../../domain/shared/record';
import { hasSearchAttributes } from '../../temporal/search-attributes';
import { CliError } from '../errors';
import { probe, type TemporalTarget } from './target';

export const SEARCH_ATTRIBUTES = [STATUS_ATTRIBUTE, SESSION_ATTRIBUTE];
/** `INDEXED_VALUE_TYPE_KEYWORD` in Temporal's API. */
const KEYWORD = 2;

export async function missingSearchAttributes(connection: Connection, namespace: string): Promise<string[]> {
  const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
  const typeOf = (name: string): number | undefined => customAttributes[name];
  const mistyped = SEARCH_ATTRIBUTES.find((name) => (typeOf(name) ?? KEYWORD) !== KEYWORD);
  if (mistyped) {
    throw new CliError(
      `The search attribute ${mistyped} in namespace ${namespace} is not a Keyword. Remove it with \`temporal operator search-attribute remove --name ${mistyped}\`, then run \`parley setup\` again.`,
    );
  }
  return SEARCH_ATTRIBUTES.filter((name) => typeOf(name) === undefined);
}

export async function addSearchAttributes(connection: Connection, namespace: string, names: string[]): Promise<void> {
  const searchAttributes = Object.fromEntries(names.map((name) => [name, KEYWORD]));
  await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
}

/** Throws if the namespace is not set up for Parley. Gives the reason if Temporal cannot be reached to ask. */
export async function preflight(target: TemporalTarget): Promise<string | undefined> {
  const { namespace } = target;
  const probed = await probe(target, (connection) => hasSearchAttributes(new Client({ connection, namespace })));
  switch (probed.kind) {
    case 'unreachable':
      return probed.message;
    case 'not_allowed':
      throw new CliError(
        `These credentials may not read namespace ${namespace}. Check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY.`,
      );
    case 'done': {
      if (probed.value) return undefined;
      const names = SEARCH_ATTRIBUTES.join(' and ');
      throw new CliError(`Namespace ${namespace} lacks the search attributes ${names}. Run \`parley setup\`.`);
    }
  }
}
