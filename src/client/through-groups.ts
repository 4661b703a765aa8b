import { ParleyError } from '../domain/shared/errors';
import type { FlowTypes } from '../domain/shared/flow';
import type { CallOptions } from '../domain/calls';
import type { Resources } from './resources/resources';
import { admitted } from '../config/sight';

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
    if (!isNotFound(error) || !scope?.subject || scope.names || !config.groups) throw error;
    const member = await admitted(config, scope, await resources.get(id));
    if (!member?.names) throw error;
    return call({ ...options, scope: { ...scope, names: member.names } });
  }
}
