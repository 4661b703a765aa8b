import type { LanguageModel } from 'ai';
import { isRecord } from '../domain/shared/json';
import type { Protocol } from '../domain/subagents/protocol';
import type { Provider } from './provider';

interface Server {
  baseURL: string;
  apiKey: string;
}

/** Each provider's own package knows what must go back to it on the next step, such as signed reasoning. */
const SDKS: Record<Protocol, { name: string; connect: (server: Server, model: string) => Promise<LanguageModel> }> = {
  openai: {
    name: '@ai-sdk/openai-compatible',
    connect: async (server, model) =>
      (await import('@ai-sdk/openai-compatible')).createOpenAICompatible({ name: 'openai', ...server })(model),
  },
  'openai-responses': {
    name: '@ai-sdk/openai',
    connect: async (server, model) => (await import('@ai-sdk/openai')).createOpenAI(server).responses(model),
  },
  anthropic: {
    name: '@ai-sdk/anthropic',
    connect: async (server, model) => (await import('@ai-sdk/anthropic')).createAnthropic(server)(model),
  },
  google: {
    name: '@ai-sdk/google',
    connect: async (server, model) => (await import('@ai-sdk/google')).createGoogleGenerativeAI(server)(model),
  },
  groq: {
    name: '@ai-sdk/groq',
    connect: async (server, model) => (await import('@ai-sdk/groq')).createGroq(server)(model),
  },
  cerebras: {
    name: '@ai-sdk/cerebras',
    connect: async (server, model) => (await import('@ai-sdk/cerebras')).createCerebras(server)(model),
  },
  openrouter: {
    name: '@openrouter/ai-sdk-provider',
    connect: async (server, model) =>
      (await import('@openrouter/ai-sdk-provider')).createOpenRouter(server).chat(model),
  },
};

/** Loads the provider's package, which may be an optional one. */
export async function connect(provider: Provider): Promise<LanguageModel> {
  const sdk = SDKS[provider.protocol];
  try {
    return await sdk.connect({ baseURL: provider.baseUrl, apiKey: provider.apiKey ?? '' }, provider.model);
  } catch (cause) {
    if (!isRecord(cause) || !String(cause.code).endsWith('MODULE_NOT_FOUND')) throw cause;
    throw new Error(`This provider needs the package ${sdk.name}. Install it beside temporal-parley.`, { cause });
  }
}
