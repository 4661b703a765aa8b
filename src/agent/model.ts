import { APICallError, generateText, RetryError, type LanguageModel, type ModelMessage, type ToolSet } from 'ai';
import { causeOf } from '../domain/shared/failures';
import { lookUp } from '../domain/shared/json';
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

const CUT_OFF = "The model's reply was cut off at its limit of tokens. Ask for a shorter one.";
const FILTERED = "The provider's content filter stopped the model's reply.";
const PROVIDER_ERROR = 'The provider reported an error in the middle of the reply.';

/** Replies that are not whole, by the SDK's finish reason or the provider's own. Their text is no answer. */
const UNFINISHED: Partial<Record<string, string>> = {
  length: CUT_OFF,
  model_length: CUT_OFF,
  max_tokens: CUT_OFF,
  'content-filter': FILTERED,
  sensitive: FILTERED,
  error: PROVIDER_ERROR,
  network_error: PROVIDER_ERROR,
  insufficient_system_resource: PROVIDER_ERROR,
  abort: PROVIDER_ERROR,
  aborted: PROVIDER_ERROR,
  cancelled: PROVIDER_ERROR,
  timeout: PROVIDER_ERROR,
};

async function connect({ protocol, baseUrl: baseURL, model, apiKey }: Provider): Promise<LanguageModel> {
  if (protocol === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic({ baseURL, apiKey: apiKey ?? '' })(model);
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  return createOpenAICompatible({ name: protocol, baseURL, apiKey })(model);
}

function explain(error: unknown, { baseUrl, apiKey }: Provider): Error {
  const last = RetryError.isInstance(error) ? error.lastError : error;
  const status = APICallError.isInstance(last) && last.statusCode ? ` (HTTP ${last.statusCode})` : '';
  // Some servers quote the key that they refuse.
  const cause = apiKey ? causeOf(last).replaceAll(apiKey, '[key]') : causeOf(last);
  return new Error(`The call to the model at ${new URL(baseUrl).origin} failed${status}: ${cause}`);
}

/** Gives a function that asks the model for its next reply. The AI SDK retries a 429, a 5xx or a lost connection. */
export async function modelOf(
  provider: Provider,
  system: string | undefined,
  offered: Map<string, Tool>,
): Promise<(conversation: ModelMessage[]) => Promise<Reply>> {
  const model = await connect(provider);
  // Given `execute`, the SDK would run a turn's calls all at once. The loop runs them in the order they were made.
  const tools: ToolSet = {};
  for (const [name, { description, input }] of offered) tools[name] = { description, inputSchema: input };

  return async (messages) => {
    const reply = await generateText({ model, system, messages, tools }).catch((error: unknown) => {
      throw explain(error, provider);
    });
    const unfinished = UNFINISHED[reply.finishReason] ?? lookUp(UNFINISHED, reply.rawFinishReason?.toLowerCase() ?? '');
    if (unfinished) throw new Error(unfinished);
    return {
      text: reply.text,
      calls: reply.toolCalls.map((call) => ({
        toolCallId: call.toolCallId,
        toolName: call.toolName,
        input: call.input as unknown,
        ...(call.invalid && { fault: causeOf(call.error) }),
      })),
      messages: reply.response.messages.filter(({ role }) => role === 'assistant'),
    };
  };
}
