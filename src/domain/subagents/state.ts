import type { AgentResult } from './agents';
import type { subagentCommands } from './bodies';
import type { Subagent } from './resource';

export interface SubagentState {
  resource: Subagent;
  /** Set between two attempts. */
  retryAt?: number;
}

export interface RunTask {
  key: string;
  order: RunOrder;
}

/** All that an attempt at a run is told. */
export interface RunOrder extends Pick<Subagent, 'agent' | 'prompt' | 'tools'> {
  /** The resource's id. */
  taskId: string;
  sessionId: string;
}

export interface RunReport {
  kind: 'ran';
  result: AgentResult;
  /** Whether another attempt would be allowed. */
  retrySafe: boolean;
}

export interface SubagentTypes {
  state: SubagentState;
  resource: Subagent;
  commands: typeof subagentCommands;
  task: RunTask;
  report: RunReport;
}
