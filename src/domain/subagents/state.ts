import type { AgentResult } from './agents';
import type { CreateSubagent, subagentCommands } from './bodies';
import type { Subagent } from './resource';

export interface SubagentState {
  resource: Subagent;
  request: CreateSubagent;
  /** Set between two attempts. */
  retryAt?: number;
}

export interface RunTask {
  key: string;
  /** The resource's id. */
  taskId: string;
  request: CreateSubagent;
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
