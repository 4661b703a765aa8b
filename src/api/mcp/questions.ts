import { isRecord } from '../../domain/shared/json';

/** The names that models have learnt from other tools, with ours. */
const ALIASES = { question: 'prompt', header: 'title', multiSelect: 'multiple' };

function fromJsonText(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

function withOurNames(question: unknown): unknown {
  if (!isRecord(question)) return question;
  const renamed: Record<string, unknown> = { ...question };
  for (const [alias, name] of Object.entries(ALIASES)) {
    if (!Object.hasOwn(renamed, alias)) continue;
    renamed[name] ??= renamed[alias];
    delete renamed[alias];
  }
  return renamed;
}

/** Turns what models really send into the REST form. What it cannot read, it leaves for the usual check to refuse. */
export function readQuestions(given: unknown): unknown {
  const value = fromJsonText(given);
  const questions = isRecord(value) ? [value] : value;
  return Array.isArray(questions) ? questions.map(withOurNames) : questions;
}
