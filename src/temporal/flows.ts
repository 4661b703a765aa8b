import { actionFlow } from '../domain/actions/flow';
import { clarificationFlow } from '../domain/clarifications/flow';
import { roomFlow } from '../domain/rooms/flow';
import type { Flow, FlowTypes } from '../domain/shared/flow';
import { streamFlow } from '../domain/streams/flow';
import { subagentFlow } from '../domain/subagents/flow';

export type AnyFlow = Flow<FlowTypes>;

export const FLOWS = [clarificationFlow, actionFlow, roomFlow, streamFlow, subagentFlow] as unknown as AnyFlow[];

/** Undefined for a workflow that is not a resource, such as a claim. */
export function flowOfType(workflowType: string): AnyFlow | undefined {
  return FLOWS.find((flow) => flow.workflowType === workflowType);
}

export function flowNamed(name: string): AnyFlow {
  const flow = FLOWS.find((each) => each.name === name);
  if (!flow) throw new Error(`This release has no flow named ${name}.`);
  return flow;
}
