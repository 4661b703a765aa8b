import { audienceOf } from '../domain/approvals/audience';
import { groupName, groupsIn } from '../domain/approvals/names';
import { ParleyError } from '../domain/shared/errors';
import type { FlowTypes } from '../domain/shared/flow';
import { lookUp } from '../domain/shared/json';
import { namesCovering } from './groups';
import type { CallOptions } from './shared/call';
import type { Resources } from './shared/resources';

export function isNotFound(error: unknown): boolean {
  return error instanceof ParleyError && error.code === 'not_found';
}

/**
 * Makes a call on one resource, which a person may also reach through a group that it is addressed to. Groups are
 * asked only when the person's sessions do not cover the resource, so that customers never wait for a staff directory.
 */
export async function throughGroups<T extends FlowTypes, Result>(
  resources: Resources<T>,
  id: string,
  options: CallOptions,
  call: (options: CallOptions) => Promise<Result>,
): Promise<Result> {
  const { scope } = options;
  const { config } = resources.context;
  try {
    return await call(options);
  } catch (error) {
    if (!isNotFound(error) || scope?.subject === undefined || scope.names || !config.groups) throw error;
    const { addressedTo } = audienceOf(await resources.get(id));
    const configured = groupsIn(addressedTo).filter((group) => lookUp(config.groups, group));
    const names = await namesCovering(config, scope.subject, configured.map(groupName));
    if (names.length === 0) throw error;
    return call({ ...options, scope: { ...scope, names } });
  }
}
