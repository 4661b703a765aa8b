import path from 'node:path';
import type { ChildAgent } from '../../config/agents';
import type { Launch } from './group';

/** Found through the package's root, so that it is the built file even where this one runs from source. */
const OWN_CHILD = [
  process.execPath,
  '--disable-warning=ExperimentalWarning',
  path.join(__dirname, '../../../dist/agent/main.js'),
];

const ALWAYS_PASSED = /^(PATH|HOME|PARLEY_HOME|LANG|LANGUAGE|LC_[A-Z]+)$/;

/** A shorter value is no key, and hiding every `1` or `true` would garble the text. */
const MIN_SECRET_LENGTH = 8;

/** How to start an agent's child. Relative paths are made absolute, because the child runs in another directory. */
export function launchOf({ command = OWN_CHILD, env: named = [], cwd }: ChildAgent): Launch {
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(process.env)) {
    if (value !== undefined && (ALWAYS_PASSED.test(name) || named.includes(name))) env[name] = value;
  }
  if (env.PARLEY_HOME) env.PARLEY_HOME = path.resolve(env.PARLEY_HOME);
  const [program = '', ...args] = command;
  return { argv: [program.includes('/') ? path.resolve(cwd ?? '', program) : program, ...args], env, cwd };
}

/** `text` without the values of the variables that the agent was given, fit for a log or a history. */
export function redact(text: string, { env: named = [] }: ChildAgent): string {
  return named.reduce((result, name) => {
    const value = process.env[name]?.trim() ?? '';
    return value.length < MIN_SECRET_LENGTH ? result : result.replaceAll(value, () => `[${name}]`);
  }, text);
}
