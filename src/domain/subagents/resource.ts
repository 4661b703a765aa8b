import type { Customer } from '../actions/resource';
import type { Resource, Summary } from '../shared/flow';
import type { AgentError } from './agents';

export const SUBAGENT_STATUSES = ['running', 'succeeded', 'cancelled', 'failed'] as const;
/** A run is `running`, also while its agent is paused, until it reaches one of the three final statuses. */
export type SubagentStatus = (typeof SUBAGENT_STATUSES)[number];

/** One run of an agent on a prompt. */
export interface Subagent extends Resource<SubagentStatus> {
  session_id: string;
  agent: string;
  prompt: string;
  /** The tools that were asked for, or null for all of the agent's. */
  tools: string[] | null;
  /** Above 1 only for a `retrySafe` agent. */
  attempts: number;
  text: string | null;
  /** True if `text` was cut at 256 KiB. */
  truncated: boolean;
  error: AgentError | null;
  /** Who confirms what the agent proposes. Absent if the run was given none. */
  customer?: Customer;
  /** The id of the question or the action that the run waits for. Absent until the agent first pauses. */
  waiting_on?: string | null;
  /** The `text` that the agent paused with. */
  waiting_text?: string | null;
}

/** A run as a list shows it. Its `text` is the start of the prompt. */
export interface SubagentSummary extends Summary<SubagentStatus> {
  agent: string;
}
