import type { Action } from '../domain/actions/resource';

/** Whom a resource waits for, and who may read it from outside its session. */
export function audienceOf(resource: object): { addressedTo: string[]; waitingFor: string[]; excluded: string[] } {
  const { status, customer } = resource as Action;
  return {
    addressedTo: [],
    waitingFor: status === 'awaiting_confirmation' ? [`user:${customer.id}`] : [],
    excluded: [],
  };
}
