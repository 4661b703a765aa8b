import { isGrpcServiceError, type Client } from '@temporalio/client';
import { SESSION_ATTRIBUTE, STATUS_ATTRIBUTE } from '../domain/shared/record';
import { rpc } from './rpc';

/** Asks with a list query, since Temporal Cloud does not let a client read the attributes themselves. */
export function hasSearchAttributes(temporal: Client): Promise<boolean> {
  const query = `WorkflowId = '-' AND ${STATUS_ATTRIBUTE} = '-' AND ${SESSION_ATTRIBUTE} = '-'`;
  const request = { namespace: temporal.options.namespace, query, pageSize: 1 };
  return rpc(temporal, () => temporal.workflowService.listWorkflowExecutions(request).then(() => true), {
    when: (error) => isGrpcServiceError(error) && /search attribute|Parley(Status|Session)/i.test(error.message),
    give: false,
  });
}
