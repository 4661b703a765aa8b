import { useState, type ReactNode } from 'react';
import { unmasked } from '../../../domain/actions/shown';
import { LABELS, type AllLabels } from '../labels';
import { useLabels } from '../live/context';

/** A text beyond either limit would push everything else off the screen. */
const FOLD_CHARACTERS = 1200;
const FOLD_LINES = 16;

/** What an agent or a person wrote: never markup, never disguised, and each paragraph in its own direction. */
export function Text({ children, className = '' }: { children: ReactNode; className?: string }) {
  return (
    <span className={`parley-text ${className}`} dir="auto">
      {typeof children === 'string' ? unmasked(children) : children}
    </span>
  );
}

/**
 * A text that starts folded if it is long. `rendered` replaces the plain text, for Markdown.
 * Never use it for something that a person must read before agreeing.
 */
export function LongText({ children, rendered }: { children: string; rendered?: ReactNode }) {
  const labels = useLabels();
  const [open, setOpen] = useState(false);
  const long = children.length > FOLD_CHARACTERS || children.split('\n', FOLD_LINES + 1).length > FOLD_LINES;
  return (
    <div>
      <div className={long && !open ? 'parley-folded' : undefined} onFocus={() => setOpen(true)}>
        {rendered ?? <Text>{children}</Text>}
      </div>
      {long && (
        <button type="button" className="parley-link" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? labels.showLess : labels.showAll}
        </button>
      )}
    </div>
  );
}

const MINUTE = { hour: 'numeric', minute: '2-digit' } as const;
const DAY = { month: 'short', day: 'numeric' } as const;
const FORMATS = {
  today: MINUTE,
  earlier: { ...DAY, ...MINUTE },
  otherYear: { year: 'numeric', ...DAY, ...MINUTE },
  exact: { ...DAY, ...MINUTE, second: '2-digit' },
} as const;
/** A formatter takes far longer to make than to use. */
const formatters = new Map<string, Intl.DateTimeFormat>();

export function timeInWords(at: string, { locale }: AllLabels, exact = false): string {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  const thisYear = date.getFullYear() === new Date().getFullYear();
  const format = !thisYear ? 'otherYear' : exact ? 'exact' : today ? 'today' : 'earlier';
  const formatter = formatters.get(format + locale) ?? new Intl.DateTimeFormat(locale, FORMATS[format]);
  formatters.set(format + locale, formatter);
  return formatter.format(date);
}

export function Time({ at, exact }: { at: string; exact?: boolean }) {
  return (
    <time dateTime={at} title={at}>
      {timeInWords(at, useLabels(), exact)}
    </time>
  );
}

export const formatCount = (count: number): string => count.toLocaleString('en');

/** A name for the middle of a sentence. One in a right-to-left script is isolated, or it would reorder the sentence. */
export const isolated = (name: string): string => (/^[ -~]*$/.test(name) ? name : `\u2068${name}\u2069`);

export function listOf(names: string[], joiner: 'and' | 'or' = 'and', labels = LABELS): string {
  return (joiner === 'and' ? labels.allOf : labels.anyOf)(names.map(isolated));
}
