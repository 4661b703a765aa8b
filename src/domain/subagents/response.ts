import { isRecord } from '../shared/json';
import { cutToBytes, KIB } from '../shared/text';
import { failed, readAgentReply, type AgentResult } from './agents';
import type { Line } from './lines';
import { TEXT_METHOD } from './protocol';

/** A child gets one request in its life. */
export const REQUEST_ID = 1;

const MAX_MESSAGE_BYTES = 8 * KIB;

type ParseJson = (text: string) => unknown;

function parse(text: string, hint: string, parseJson: ParseJson = JSON.parse): unknown {
  // A child may print a great deal else. This skips most of it without the cost of a failed parse.
  if (!text.startsWith('{') || !text.includes(hint)) return undefined;
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** Reads a line of a child's stdout as the response to its run. Undefined for any other line. */
export function readResponse(line: Line, parseJson?: ParseJson): AgentResult | undefined {
  if (line.kind === 'overlong') {
    const isResponse = /^\s*\{.*"(result|error)"\s*:/.test(line.start);
    return isResponse ? failed('protocol', "The child's response is over 16 MiB.") : undefined;
  }
  const message = parse(line.text, '"id"', parseJson);
  if (!isRecord(message) || message.id !== REQUEST_ID || 'method' in message) return undefined;
  const { jsonrpc, result, error } = message;
  if (isRecord(error)) {
    const text = typeof error.message === 'string' ? cutToBytes(error.message, MAX_MESSAGE_BYTES) : '';
    const code = typeof error.code === 'number' && Number.isSafeInteger(error.code) ? { code: error.code } : {};
    return failed('agent_error', text || 'The child answered with an error and no message.', code);
  }
  const reply = readAgentReply(result);
  if (reply) return reply;
  if (jsonrpc === undefined && result === undefined && error === undefined) return undefined;
  return failed('protocol', 'The child\'s response has neither "result": {"text": "…"} nor "error": {code, message}.');
}

/** The piece of the reply in a line of a child's stdout, if the line is such a notification. */
export function readPiece(line: Line): { text: string; restart: boolean } | undefined {
  const message = line.kind === 'line' ? parse(line.text, '"method"') : undefined;
  if (!isRecord(message) || message.method !== TEXT_METHOD || !isRecord(message.params)) return undefined;
  const { text, restart } = message.params;
  return typeof text === 'string' ? { text, restart: restart === true } : undefined;
}
