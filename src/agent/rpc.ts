import { causeOf } from '../domain/shared/failures';
import { isRecord } from '../domain/shared/json';
import { oneLine } from '../domain/shared/text';
import { RPC_ERROR, RUN_METHOD, type RunParams } from '../domain/subagents/protocol';
import type { LoopResult } from './loop';
import type { OnPiece } from './model';
import { resolveProvider } from './provider';
import { warn } from './warn';

type Id = string | number | null;
type Outcome = { result: LoopResult } | { error: { code: number; message: string } };
export type Response = { jsonrpc: '2.0'; id: Id } & Outcome;

function error(code: number, message: string): Outcome {
  return { error: { code, message } };
}

function isId(id: unknown): id is Id {
  return id === null || typeof id === 'string' || typeof id === 'number';
}

/** The params, or what is wrong with them. `null` and an empty string read as left out, as other languages send them. */
function readParams(params: unknown): RunParams | string {
  if (!isRecord(params)) return 'params must be an object with prompt and model';
  const given = Object.fromEntries(Object.entries(params).filter(([, value]) => value !== null && value !== ''));
  for (const key of ['prompt', 'model']) {
    const value = given[key];
    if (typeof value !== 'string' || value.trim() === '') return `${key} is required, as a string that is not blank`;
  }
  for (const key of ['systemPrompt', 'baseUrl', 'protocol']) {
    if (key in given && typeof given[key] !== 'string') return `${key} must be a string`;
  }
  const tools = params.tools ?? [];
  if (!Array.isArray(tools) || tools.some((name) => typeof name !== 'string')) return 'tools must be a list of names';
  const { maxOutputTokens = 1, providerOptions = {}, resumed = {}, requestTools = [] } = given;
  if (!Number.isSafeInteger(maxOutputTokens) || Number(maxOutputTokens) < 1)
    return 'maxOutputTokens must be a whole number above 0';
  if (!isRecord(providerOptions) || !isRecord(resumed)) return 'providerOptions and resumed must be objects';
  if (!Array.isArray(requestTools) || !requestTools.every(isRecord)) return 'requestTools must be a list of tools';
  return given as unknown as RunParams;
}

async function call(method: string, rawParams: unknown, onPiece?: OnPiece): Promise<Outcome> {
  if (method !== RUN_METHOD) {
    return error(RPC_ERROR.unknownMethod, `Unknown method "${oneLine(method)}". The only one is ${RUN_METHOD}.`);
  }
  const params = readParams(rawParams);
  if (typeof params === 'string') return error(RPC_ERROR.badParams, `Invalid params: ${params}.`);
  const resolved = resolveProvider(params, process.env);
  if (!resolved.ok) return error(RPC_ERROR.noProvider, resolved.reason);
  try {
    // The AI SDK takes far longer to load than Node does to start, so only a run pays for it.
    const { runLoop } = await import('./loop.js');
    return { result: await runLoop(params, resolved.provider, params.stream === true ? onPiece : undefined) };
  } catch (cause) {
    return error(RPC_ERROR.runFailed, causeOf(cause));
  }
}

/** The response to one line. JSON-RPC allows none to a notification. */
export async function respond(line: string, onPiece?: OnPiece): Promise<Response | undefined> {
  let request: unknown;
  try {
    request = JSON.parse(line);
  } catch {
    return { jsonrpc: '2.0', id: null, ...error(RPC_ERROR.notJson, 'Not JSON. Send one JSON-RPC request a line.') };
  }
  const { jsonrpc, id, method, params } = isRecord(request) ? request : ({} as Record<string, unknown>);
  if (jsonrpc !== '2.0' || typeof method !== 'string' || (id !== undefined && !isId(id))) {
    const message = 'Not a request. Send an object with "jsonrpc": "2.0", an id and a method.';
    return { jsonrpc: '2.0', id: isId(id) ? id : null, ...error(RPC_ERROR.notRequest, message) };
  }
  if (id !== undefined) return { jsonrpc, id, ...(await call(method, params, onPiece)) };
  warn(`Ignored a notification of "${oneLine(method)}". Give it an id to have it run.`);
  return undefined;
}
