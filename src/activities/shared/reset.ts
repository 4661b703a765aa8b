import { activityInfo } from '@temporalio/activity';

/** True if the calling workflow's run was made by an operator's Reset, and so may be doing something a second time. */
export function wasReset(originRunId: string): boolean {
  return activityInfo().workflowExecution?.runId !== originRunId;
}
