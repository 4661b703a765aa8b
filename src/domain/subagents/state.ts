import type { Customer } from '../actions/resource';
import type { CallResult } from './agents';
import type { subagentCommands } from './bodies';
import type { ResumeState } from './pauses';
import type { Subagent } from './resource';
import type { settledCommand, Wait, WaitReport, WaitTask } from './waits';

export interface SubagentState {
  resource: Subagent;
  /** When the next attempt begins. Set only between two attempts. */
  retryAt?: number;
  /** The stream that shows the agent's text as it grows, and is told of each pause. */
  progressTo?: string;
  /** Set from the agent's first pause. */
  progress?: ResumeState;
  wait?: Wait;
  /** How many of `attempts` were retries of earlier calls. Each call has its own limit of attempts. */
  earlierRetries?: number;
  /** True while the database holds something that the agent saved. */
  hasRows?: boolean;
}

export interface RunTask {
  kind: 'run';
  key: string;
  input: RunInput;
}

/** The input of the activity that calls the run's agent. */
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
  kind: 'notifyStream';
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
  task: RunTask | WaitTask | NotifyStreamTask | { kind: 'deleteSaved'; key: string; id: string };
  report: RunReport | WaitReport | { kind: 'notified' } | { kind: 'deleted' };
}
