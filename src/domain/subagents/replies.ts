import { isRecord, type Json } from '../shared/json';
import type { AgentResult } from './agents';

function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null;
}

/**
 * Reads the object that an agent of any kind answers with: `{text}`, or a pause. Undefined if it is neither. A null
 * field counts as left out, since other languages send those. The request is checked later, where a refusal can go back
 * to the agent.
 */
export function readAgentReply(reply: unknown): AgentResult | undefined {
  if (!isRecord(reply)) return undefined;
  const { text, ask, propose, state = null } = reply;
  if (!isGiven(ask) && !isGiven(propose)) return typeof text === 'string' ? { kind: 'text', text } : undefined;
  if (isGiven(text) && typeof text !== 'string') return undefined;
  return {
    kind: 'request',
    request: { ...(isGiven(ask) && { ask }), ...(isGiven(propose) && { propose }) },
    state: state as Json,
    ...(typeof text === 'string' && { text }),
    ...(reply.from_model === true && { fromModel: true }),
  };
}
