import type { BeginAction, CallerTerms } from '../actions/bodies';
import type { Customer } from '../actions/resource';
import type { Answer } from '../clarifications/resource';
import type { Json, JsonObject } from '../shared/json';

/** A tool as a model is offered it. */
export interface ToolDefinition {
  /** 1 to 64 letters, digits, dashes or underscores. */
  name: string;
  description: string;
  /** The JSON Schema of an object, with no union at its top. */
  input_schema: JsonObject;
}

/** Whom the tools are for. Without a customer, no action is offered. */
export interface ToolQuery {
  customer_id?: string;
  customer_type?: string;
  /** The calls will have `suspend`, so `wait` is not offered. */
  suspend?: boolean;
}

/** One call of a tool. The model writes `arguments`, and the application gives the rest. */
export interface ToolCall {
  session_id: string;
  customer?: Customer;
  /** An object, or JSON text. */
  arguments?: unknown;
  /** The caller's name for one user message. Within a turn, the same call gets the same resource. */
  turn_id?: string;
  /**
   * The ids of the results that this run of the agent has had, in order. A new call recovers any other call that the turn has
   * made to the same tool. Without `seen`, nothing is recovered.
   */
  seen?: string[];
  /** A call that must wait for a person says `pending` at once, and `turn.ready` follows. It needs `turn_id`. */
  suspend?: boolean;
  /** Goes on what the call creates, and in `turn.ready`. */
  metadata?: JsonObject;
  /** For `wait`: the pending result was marked `recovered`, so this one should be too. */
  recovered?: boolean;
  /**
   * The tool is the caller's own, and its name is the code of an action that the caller executes. Such a call never waits.
   * It says `executing` if its `runner` has the right to run.
   */
  caller?: CallerTerms & Partial<BeginAction> & { metadata?: JsonObject };
}

/** All that a model is told about a call. It never holds `metadata` or an internal cause. */
export interface ToolResult {
  /** `pending`, `error`, or the outcome of the question or action. */
  status: string;
  id?: string;
  /** What the status means and what to do next, in words that cannot be taken for consent. */
  instruction: string;
  /** With `executing`: the action's own. */
  idempotency_key?: string;
  /** With `error`: the REST error code. */
  code?: string;
  answers?: Answer[];
  reason?: string | null;
  /** What the customer is asked to confirm. */
  prompt?: string | null;
  message?: string | null;
  data?: Json;
  /** The arguments that stand, if a person amended the proposal. */
  amended_arguments?: JsonObject;
  /** This is the result of a call from before a restart, which `asked` or `proposed` describes. */
  recovered?: boolean;
  asked?: { questions: { prompt: string; options: string[] }[]; context: string | null };
  proposed?: { code: string; arguments: JsonObject };
  /** With `pending`: the turn should end, and `turn.ready` will say when to run it again. */
  suspended?: boolean;
  /** This run has had this result already, and the call started nothing. */
  repeated?: boolean;
  /** The result of the action that this one repeats or, outside a turn, of the same question asked just before. */
  earlier?: ToolResult;
}
