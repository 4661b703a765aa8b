import { oneLine } from '../domain/shared/text';
import { PROTOCOLS, type Protocol, type RunParams } from '../domain/subagents/protocol';

export interface Provider {
  protocol: Protocol;
  baseUrl: string;
  model: string;
  apiKey?: string;
}

export type Resolution = { ok: true; provider: Provider } | { ok: false; reason: string };

interface Vendor {
  /** The prefix of its models' names. A prefix that ends in `/` is removed before the name is sent. */
  prefix?: string;
  baseUrl: string;
  keyName: string;
}

const OPENAI = { baseUrl: 'https://api.openai.com/v1', keyName: 'OPENAI_API_KEY' };
const VENDORS: Record<Protocol, Vendor> = {
  openai: { ...OPENAI, prefix: 'gpt-' },
  anthropic: { prefix: 'claude-', baseUrl: 'https://api.anthropic.com/v1', keyName: 'ANTHROPIC_API_KEY' },
  'openai-responses': OPENAI,
  google: {
    prefix: 'gemini-',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    keyName: 'GOOGLE_GENERATIVE_AI_API_KEY',
  },
  groq: { prefix: 'groq/', baseUrl: 'https://api.groq.com/openai/v1', keyName: 'GROQ_API_KEY' },
  cerebras: { prefix: 'cerebras/', baseUrl: 'https://api.cerebras.ai/v1', keyName: 'CEREBRAS_API_KEY' },
  openrouter: { prefix: 'openrouter/', baseUrl: 'https://openrouter.ai/api/v1', keyName: 'OPENROUTER_API_KEY' },
};
const OLLAMA = { prefix: 'ollama/', baseUrl: 'http://localhost:11434/v1' };

/** These serve OpenAI's chat protocol at the same address as their own. */
const BETTER_THAN_CHAT = ['openai-responses', 'groq', 'cerebras', 'openrouter'] as const;

export const KEY_NAMES = [...new Set(Object.values(VENDORS).map(({ keyName }) => keyName))];

function refuse(reason: string): Resolution {
  return { ok: false, reason: `No provider could be resolved: ${reason}.` };
}

function isUsable(baseUrl: string): boolean {
  if (!URL.canParse(baseUrl)) return false;
  const { protocol, username, password } = new URL(baseUrl);
  return /^https?:$/.test(protocol) && username === '' && password === '';
}

/** Anthropic's own SDKs take a base URL without the version and the AI SDK takes one with it. Either works here. */
function versioned(baseUrl: string): string {
  const trimmed = baseUrl.replace(/\/$/, '');
  return /\/v\d+$/.test(trimmed) ? trimmed : `${trimmed}/v1`;
}

/** The protocol of the vendor whose own server this is. */
function vendorAt(url: string): Protocol | undefined {
  const host = `.${new URL(url).hostname}`;
  return BETTER_THAN_CHAT.find((protocol) => host.endsWith(`.${new URL(VENDORS[protocol].baseUrl).hostname}`));
}

/** Where a run's requests go. A prompt is never sent to a vendor on a guess. */
export function resolveProvider(
  { model, baseUrl, protocol: named }: Pick<RunParams, 'model' | 'baseUrl' | 'protocol'>,
  env: Record<string, string | undefined>,
): Resolution {
  if (model.startsWith(OLLAMA.prefix) && !baseUrl && (named ?? 'openai') === 'openai') {
    const local = model.slice(OLLAMA.prefix.length);
    return { ok: true, provider: { protocol: 'openai', baseUrl: OLLAMA.baseUrl, model: local } };
  }

  const byPrefix =
    named || baseUrl
      ? undefined
      : PROTOCOLS.find((one) => VENDORS[one].prefix && model.startsWith(VENDORS[one].prefix));
  const wanted = named ?? (baseUrl ? 'openai' : byPrefix);
  if (!wanted) return refuse(`nothing is known of the model "${oneLine(model)}". Give a baseUrl or a protocol`);
  const known = PROTOCOLS.find((one) => one === wanted);
  if (!known) return refuse(`the protocol "${oneLine(wanted)}" is neither ${PROTOCOLS.join(' nor ')}`);
  if (baseUrl && !isUsable(baseUrl)) return refuse('baseUrl must be an http:// or https:// URL with no credentials');

  const vendor = VENDORS[known];
  const url = baseUrl ?? vendor.baseUrl;
  const protocol = known === 'openai' ? (vendorAt(url) ?? known) : known;
  const apiKey = env[VENDORS[protocol].keyName]?.trim() || env[vendor.keyName]?.trim() || undefined;
  if (!apiKey && !baseUrl) return refuse(`${vendor.keyName} is not set. Set it, and name it in the agent's env`);
  const name = byPrefix && vendor.prefix?.endsWith('/') ? model.slice(vendor.prefix.length) : model;
  return {
    ok: true,
    provider: {
      protocol,
      model: name,
      apiKey,
      baseUrl: protocol === 'anthropic' ? versioned(url) : url,
    },
  };
}
