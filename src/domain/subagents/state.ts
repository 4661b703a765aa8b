import type { Customer } from '../actions/resource';
import type { CallResult } from './agents';
import type { subagentCommands } from './bodies';
import type { ResumeState } from './pauses';
import type { Subagent } from './resource';
import type { settledCommand, Wait, WaitReport, WaitTask } from './waits';

export interface SubagentState {
  resource: Subagent;
  /** Set between two attempts. */
  retryAt?: number;
  /** The stream that shows the agent's text as it grows, and is told of each pause. */
  progressTo?: string;
  /** Set from the agent's first pause. */
  progress?: ResumeState;
  wait?: Wait;
  /** The retries that the agent's earlier calls needed. */
  earlierRetries?: number;
  /** True while the database holds something that the agent saved. */
  hasRows?: boolean;
}

export interface RunTask {
  kind: 'run';
  key: string;
  input: RunInput;
}

/** All that an attempt at a run is told. */
export interface RunInput extends Pick<Subagent, 'agent' | 'prompt' | 'tools'> {
  /** The resource's id. */
  taskId: string;
  sessionId: string;
  customer?: Customer;
  progress?: ResumeState;
  progressTo?: string;
}

/** Tells the run's stream what its agent waits for. */
export interface NotifyStreamTask {
  kind: 'tell';
  key: string;
  streamId: string;
  pause: { waiting_on: string; text?: string };
}

export interface RunReport {
  kind: 'ran';
  result: CallResult;
  /** Whether another attempt would be allowed. */
  retrySafe: boolean;
}

export interface SubagentTypes {
  state: SubagentState;
  resource: Subagent;
  commands: typeof subagentCommands & typeof settledCommand;
  task: RunTask | WaitTask | NotifyStreamTask | { kind: 'tidy'; key: string; id: string };
  report: RunReport | WaitReport | { kind: 'told' } | { kind: 'tidied' };
}
