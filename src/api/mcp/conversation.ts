import type { FastifyBaseLogger } from 'fastify';
import type { ParleyClient } from '../../client';
import type { ParleyConfig } from '../../config';
import type { Customer } from '../../domain/actions/resource';

/** What one MCP request is served with. The session and the customer come from its URL, never from the model. */
export interface Conversation {
  parley: ParleyClient;
  config: ParleyConfig;
  sessionId: string;
  /** Without one, no action is offered. */
  customer: Customer | undefined;
  /** Aborts when the server starts to close. */
  closing: AbortSignal;
  /** Aborts when the client hangs up. */
  signal: AbortSignal;
  log: FastifyBaseLogger;
}
