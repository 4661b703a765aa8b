import { oneLine } from '../domain/shared/text';
import { PROTOCOLS, type Protocol, type RunParams } from '../domain/subagents/protocol';

export interface Provider {
  protocol: Protocol;
  baseUrl: string;
  model: string;
  apiKey?: string;
}

export type Resolution = { ok: true; provider: Provider } | { ok: false; reason: string };

const VENDORS = {
  openai: { prefix: 'gpt-', baseUrl: 'https://api.openai.com/v1', keyName: 'OPENAI_API_KEY' },
  anthropic: { prefix: 'claude-', baseUrl: 'https://api.anthropic.com/v1', keyName: 'ANTHROPIC_API_KEY' },
};
const OLLAMA = { prefix: 'ollama/', baseUrl: 'http://localhost:11434/v1' };

export const KEY_NAMES = Object.values(VENDORS).map(({ keyName }) => keyName);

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

/** Where a run's requests go. A prompt is never sent to a vendor on a guess. */
export function resolveProvider(
  { model, baseUrl, protocol: named }: Omit<RunParams, 'prompt'>,
  env: Record<string, string | undefined>,
): Resolution {
  if (model.startsWith(OLLAMA.prefix) && !baseUrl && (named ?? 'openai') === 'openai') {
    const local = model.slice(OLLAMA.prefix.length);
    return { ok: true, provider: { protocol: 'openai', baseUrl: OLLAMA.baseUrl, model: local } };
  }

  const wanted = named ?? (baseUrl ? 'openai' : PROTOCOLS.find((one) => model.startsWith(VENDORS[one].prefix)));
  if (!wanted) return refuse(`nothing is known of the model "${oneLine(model)}". Give a baseUrl or a protocol`);
  const protocol = PROTOCOLS.find((one) => one === wanted);
  if (!protocol) return refuse(`the protocol "${oneLine(wanted)}" is neither ${PROTOCOLS.join(' nor ')}`);
  if (baseUrl && !isUsable(baseUrl)) return refuse('baseUrl must be an http:// or https:// URL with no credentials');

  const vendor = VENDORS[protocol];
  const apiKey = env[vendor.keyName]?.trim() || undefined;
  if (!apiKey && !baseUrl) return refuse(`${vendor.keyName} is not set. Set it, and name it in the agent's env`);
  const url = baseUrl ?? vendor.baseUrl;
  return { ok: true, provider: { protocol, model, apiKey, baseUrl: protocol === 'anthropic' ? versioned(url) : url } };
}
