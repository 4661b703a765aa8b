import type { Client } from '@temporalio/client';
import type { Logger } from '@temporalio/common';
import { limitsOf, type NamespaceDescription } from '../../temporal/namespace';
import { hasSearchAttributes } from '../../temporal/search-attributes';
import { causeOf } from '../../domain/shared/failures';
import { SESSION_ATTRIBUTE, STATUS_ATTRIBUTE } from '../../domain/shared/record';
import { missingFrom } from './bundle';

/** Throws unless the worker's bundle exports each of Parley's workflow `types`. */
export function checkWorkflows(code: string, types: string[]): void {
  const missing = missingFrom(code, types);
  if (missing.length === 0) return;
  throw new Error(
    `This worker's workflows lack ${missing.join(', ')}. ` +
      "Add `export * from 'temporal-parley/workflows';` to the file that `workflowsPath` names, and rebuild any prebuilt bundle.",
  );
}

/** Throws if the namespace cannot run Parley, and warns where it weakens a guarantee. */
export async function checkNamespace(temporal: Client, log: Logger): Promise<void> {
  const { namespace } = temporal.options;
  // If Temporal is down, the worker waits for it by itself, so a check that cannot be made only warns.
  const unchecked = (error: unknown): undefined =>
    void log.warn('Could not check the namespace', { cause: causeOf(error) });

  if ((await hasSearchAttributes(temporal).catch(unchecked)) === false) {
    const flags = [STATUS_ATTRIBUTE, SESSION_ATTRIBUTE].map((name) => `--name ${name} --type Keyword`).join(' ');
    throw new Error(
      `Namespace "${namespace}" lacks the Keyword search attributes ${STATUS_ATTRIBUTE} and ${SESSION_ATTRIBUTE}. ` +
        `Run \`parley setup\`, or \`temporal operator search-attribute create --namespace ${namespace} ${flags}\`.`,
    );
  }

  const description = await temporal.workflowService.describeNamespace({ namespace }).catch(unchecked);
  if (description) warnOfLimits(namespace, description, log);
}

export function warnOfLimits(namespace: string, description: NamespaceDescription, log: Logger): void {
  for (const limit of Object.values(limitsOf(namespace, description))) log.warn(limit);
}
