import type { Customer } from '../actions/resource';
import type { CardNotification } from '../connectors/resources';
import type { Resource } from '../shared/flow';
import type { JsonObject } from '../shared/json';
import type { OfTurn } from '../shared/turns';
import type { Value, ValueSchema } from './values';

export const CLARIFICATION_STATUSES = ['pending', 'answered', 'declined', 'cancelled', 'expired'] as const;

/** Where a clarification stands. */
export type ClarificationStatus = (typeof CLARIFICATION_STATUSES)[number];

/** How far a response has got on its way to the agent. */
export type Delivery = 'pending' | 'started' | 'confirmed' | 'failed' | 'abandoned';

export interface QuestionOption {
  id: string;
  label: string;
  description: string | null;
}

/** One question of a clarification, with its defaults filled in. */
export interface Question {
  id: string;
  title: string | null;
  prompt: string;
  /** Empty for free text. */
  options: QuestionOption[];
  multiple: boolean;
  allow_custom_text: boolean;
  /** If set, the answer is a `value` that fits it, and the question takes no options or custom text. */
  schema?: ValueSchema;
}

/** The answer to one question. It repeats the prompt and the labels, so that a model can read it alone. */
export interface Answer {
  question_id: string;
  prompt: string;
  selected_options: string[];
  selected_labels: string[];
  custom_text: string | null;
  /** Only for a question with a `schema`. */
  value?: Value;
}

interface ClarificationResponse {
  /** In question order. Empty when declined. */
  answers: Answer[];
  reason: string | null;
  by: string | null;
  /** Who entered the response for them. */
  operator?: string;
  /** Where they responded. */
  channel?: string;
  responded_at: string;
}

/** A request with its defaults filled in and its text trimmed. */
export interface ClarificationRequest extends OfTurn {
  session_id: string;
  /** Whose conversation it is. It is their data, also when `to` puts it to others. */
  customer?: Customer;
  questions: Question[];
  context: string | null;
  /** The `user:` and `group:` names that alone may respond. Null if anybody who can see it may. */
  to: string[] | null;
  metadata: JsonObject | null;
  timeout_s: number;
  remind_after_s: number[];
  require_ack: boolean;
  ack_timeout_s: number;
}

/** Questions that were put to a person, with the response once there is one. */
export interface Clarification extends Resource<ClarificationStatus>, ClarificationRequest {
  expires_at: string;
  response: ClarificationResponse | null;
  cancel_reason: string | null;
  cancelled_by: string | null;
  cancel_operator: string | null;
  /** Null without `require_ack`, and until there is a response. */
  delivery: Delivery | null;
  /** What became of each card. Only in a read by a program, where a connector is configured. */
  notifications?: CardNotification[];
}

export function isBeingDelivered({ delivery }: Clarification): boolean {
  return delivery === 'pending' || delivery === 'started';
}
