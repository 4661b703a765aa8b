import type { Connection } from '@temporalio/client';
import { SESSION_ATTRIBUTE, STATUS_ATTRIBUTE } from '../../domain/shared/record';
import { CliError } from '../errors';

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
