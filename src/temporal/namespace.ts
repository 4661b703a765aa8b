import type { temporal as proto } from '@temporalio/proto';
import { DAY_S } from '../domain/shared/time';

export type NamespaceDescription = proto.api.workflowservice.v1.IDescribeNamespaceResponse;

const MIN_RETENTION_DAYS = 7;

export function retentionDays({ config }: NamespaceDescription): number {
  return Number(config?.workflowExecutionRetentionTtl?.seconds ?? Infinity) / DAY_S;
}

/** The ways in which a namespace's settings weaken Parley's promises, each with the way out. */
export function limitsOf(
  namespace: string,
  description: NamespaceDescription,
): { replicated?: string; forgetful?: string } {
  const days = retentionDays(description);
  return {
    ...((description.replicationConfig?.clusters?.length ?? 0) > 1 && {
      replicated:
        `Namespace "${namespace}" is replicated to several clusters. A failover can lose its latest history, and so run ` +
        'an action again or drop an answer. Have each `execute` dedupe on `ctx.idempotencyKey`.',
    }),
    ...(days < MIN_RETENTION_DAYS && {
      forgetful: `Namespace "${namespace}" keeps closed workflows, and so outcomes and idempotency keys, for only ${days} days. Raise its retention to ${MIN_RETENTION_DAYS} days or more.`,
    }),
  };
}
