import type { Flow, FlowTypes } from './flow';

type Naming = Pick<Flow<FlowTypes>, 'prefix' | 'idNamesRun'>;

/** Where a resource lives in Temporal. */
export interface Address {
  workflowId: string;
  /** Absent for the latest run. */
  runId?: string;
}

function isOurs(prefix: string, workflowId: string): boolean {
  return workflowId.startsWith(`${prefix}_`) && /^[\w-]+$/.test(workflowId);
}

/**
 * A resource's id. Parley's own workflow ids are used unchanged. One that an operator chose is marked `PREFIX~` and
 * escaped, so that it too is safe in a URL.
 */
export function resourceId({ prefix, idNamesRun }: Naming, workflowId: string, firstRunId: string): string {
  const escape = (unit: string): string => `~${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const name = isOurs(prefix, workflowId) ? workflowId : `${prefix}~${workflowId.replace(/[^\w-]/g, escape)}`;
  return idNamesRun ? `${name}.${firstRunId}` : name;
}

/** The reverse of `resourceId`. Undefined for anything that it could not have made. */
export function addressOf(naming: Naming, id: string): Address | undefined {
  const [name = '', runId = ''] = id.split('.', 2);
  if (naming.idNamesRun && !/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(runId)) return undefined;
  const unescape = (_match: string, hex: string): string => String.fromCharCode(parseInt(hex, 16));
  const workflowId = isOurs(naming.prefix, name)
    ? name
    : name.slice(naming.prefix.length + 1).replace(/~([0-9a-f]{4})/g, unescape);
  const plausible = /^[^\p{Cc}\p{Cs}]{1,250}$/u.test(workflowId);
  if (!plausible || resourceId(naming, workflowId, runId) !== id) return undefined;
  return naming.idNamesRun ? { workflowId, runId } : { workflowId };
}
