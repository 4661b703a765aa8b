import { Client } from '@temporalio/client';
import { hasSearchAttributes } from '../../temporal/search-attributes';
import { CliError } from '../errors';
import { SEARCH_ATTRIBUTES } from './search-attributes';
import { probe, type TemporalTarget } from './target';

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
