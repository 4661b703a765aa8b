import { APICallError, jsonSchema, RetryError, streamText, type ModelMessage, type ToolSet } from 'ai';
import { causeOf } from '../domain/shared/failures';
import { isRecord } from '../domain/shared/json';
import type { RunParams } from '../domain/subagents/protocol';
import { connect } from './connect';
import type { Provider } from './provider';
import type { Tool } from './tools';

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
  /** Why it cannot run, if it names no tool or its arguments do not fit. */
  fault?: string;
}

export interface Reply {
  text: string;
  calls: ToolCall[];
  /** The reply as it goes back into the conversation. */
  messages: ModelMessage[];
}

/** Called with each piece of text as the model writes it. `restart` is true for the first piece of a reply. */
export type OnPiece = (text: string, restart: boolean) => void;

const CUT_OFF =
  "The model's reply was cut off at its limit of tokens. Ask for a shorter one, or raise maxOutputTokens.";
const FILTERED = "The provider's content filter stopped the model's reply.";
const PROVIDER_ERROR = 'The provider reported an error in the middle of the reply.';

/** The finish reasons of replies that are not whole, whose text is no answer. Each provider has its own spellings. */
const UNFINISHED: [RegExp, string][] = [
  [/length|max_\w*tokens|context|token_limit/i, CUT_OFF],
  [/filter|sensitive|safety|recitation|prohibited|blocklist/i, FILTERED],
  [/error|insufficient|abort|cancel|timeout|malformed/i, PROVIDER_ERROR],
];

/** The AI SDK retries a request that fails, but not a connection that is lost once the reply has begun. */
const RETRIES_MID_REPLY = 2;

function whyUnfinished(reason: string, raw: string | undefined): string | undefined {
  const [, known] = UNFINISHED.find(([pattern]) => pattern.test(`${reason} ${raw ?? ''}`)) ?? [];
  return (
    known ??
    (reason === 'other' && !raw ? "The model's reply ended before the provider had said that it was whole." : undefined)
  );
}

function explain(error: unknown, { baseUrl, apiKey }: Provider): Error {
  const last = RetryError.isInstance(error) ? error.lastError : error;
  const status = APICallError.isInstance(last) && last.statusCode ? ` (HTTP ${last.statusCode})` : '';
  const stated = causeOf(isRecord(last) && !(last instanceof Error) ? (last.message ?? JSON.stringify(last)) : last);
  // Some servers quote the key that they refuse.
  const cause = apiKey ? stated.replaceAll(apiKey, '[key]') : stated;
  return new Error(`The call to the model at ${new URL(baseUrl).origin} failed${status}: ${cause}`);
}

/**
 * Over OpenAI's chat protocol, the SDK stores Gemini's thought signature under `openai`, but reads it from `google`.
 */
function withSignatures(message: ModelMessage): ModelMessage {
  if (message.role !== 'assistant' || typeof message.content === 'string') return message;
  const content = message.content.map((part) => {
    const thoughtSignature = part.type === 'tool-call' ? part.providerOptions?.openai?.thoughtSignature : undefined;
    return thoughtSignature ? { ...part, providerOptions: { google: { thoughtSignature } } } : part;
  });
  return { ...message, content };
}

/** Gives a function that asks the model for its next reply. The reply is streamed, so that a slow one is not dropped. */
export async function modelOf(
  provider: Provider,
  params: RunParams,
  offered: Map<string, Tool>,
  onPiece?: OnPiece,
): Promise<(conversation: ModelMessage[]) => Promise<Reply>> {
  const model = await connect(provider);
  const responses = provider.protocol === 'openai-responses';
  // The Responses API would otherwise make every field of a tool required.
  const strict = responses ? { strict: false } : {};
  // Given `execute`, the SDK would run a turn's calls all at once. The loop runs them in the order they were made.
  const tools: ToolSet = {};
  for (const [name, { description, input }] of offered) tools[name] = { description, inputSchema: input, ...strict };
  for (const { name, description, input_schema } of params.requestTools ?? []) {
    tools[name] = { description, inputSchema: jsonSchema(input_schema), ...strict };
  }
  const { systemPrompt: system, maxOutputTokens, providerOptions = {} } = params;
  // A paused conversation may outlast what OpenAI stores, so each request carries all of it.
  const unstored = responses && { openai: { store: false, ...providerOptions.openai } };
  const settings = { model, system, tools, maxOutputTokens, providerOptions: { ...providerOptions, ...unstored } };

  async function ask(messages: ModelMessage[], retries = RETRIES_MID_REPLY): Promise<Reply> {
    const reply = streamText({ ...settings, messages, onError: () => undefined });
    let begun = false;
    let pieces = 0;
    try {
      for await (const part of reply.fullStream) {
        if (part.type === 'error') throw part.error;
        begun ||= part.type === 'start-step';
        if (part.type === 'text-delta') onPiece?.(part.text, pieces++ === 0);
      }
    } catch (error) {
      const lost = begun && /terminated|other side closed|ECONNRESET/.test(causeOf(error));
      if (lost && retries > 0) return ask(messages, retries - 1);
      throw explain(error, provider);
    }
    const unfinished = whyUnfinished(await reply.finishReason, await reply.rawFinishReason);
    if (unfinished) throw new Error(unfinished);
    return {
      text: await reply.text,
      calls: (await reply.toolCalls).map((call) => ({
        toolCallId: call.toolCallId,
        toolName: call.toolName,
        input: call.input as unknown,
        ...(call.invalid && { fault: causeOf(call.error) }),
      })),
      messages: (await reply.response).messages.filter(({ role }) => role === 'assistant').map(withSignatures),
    };
  }
  return ask;
}
