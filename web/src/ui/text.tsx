import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';

/** A text beyond either limit would push everything else off the screen. */
const FOLD_CHARACTERS = 1200;
const FOLD_LINES = 16;

/** What an agent or a person wrote: never markup, and each paragraph in its own direction. */
export function Text({ children, class: name = '', id }: { children: string; class?: string; id?: string }) {
  return (
    <span class={`text ${name}`} dir="auto" id={id}>
      {children}
    </span>
  );
}

/**
 * A text that starts folded if it is long. `rendered` replaces the plain text, for Markdown.
 * Never use it for something that a person must read before agreeing.
 */
export function LongText({ children, rendered }: { children: string; rendered?: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  const long = children.length > FOLD_CHARACTERS || children.split('\n', FOLD_LINES + 1).length > FOLD_LINES;
  return (
    <div>
      <div class={long && !open ? 'folded' : undefined} onFocusIn={() => setOpen(true)}>
        {rendered ?? <Text>{children}</Text>}
      </div>
      {long && (
        <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? 'Show less' : 'Show all'}
        </button>
      )}
    </div>
  );
}

const MINUTE = { hour: 'numeric', minute: '2-digit' } as const;
const DAY = { month: 'short', day: 'numeric' } as const;
const FORMATS = {
  today: new Intl.DateTimeFormat(undefined, MINUTE),
  earlier: new Intl.DateTimeFormat(undefined, { ...DAY, ...MINUTE }),
  otherYear: new Intl.DateTimeFormat(undefined, { year: 'numeric', ...DAY, ...MINUTE }),
  exact: new Intl.DateTimeFormat(undefined, { ...DAY, ...MINUTE, second: '2-digit' }),
};

export function Time({ at, exact }: { at: string; exact?: boolean }) {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  const thisYear = date.getFullYear() === new Date().getFullYear();
  return (
    <time dateTime={at} title={at}>
      {FORMATS[!thisYear ? 'otherYear' : exact ? 'exact' : today ? 'today' : 'earlier'].format(date)}
    </time>
  );
}

export const formatCount = (count: number): string => count.toLocaleString('en');

const LIST = { and: new Intl.ListFormat('en-GB'), or: new Intl.ListFormat('en-GB', { type: 'disjunction' }) };

/** Names for the middle of an English sentence. One in a right-to-left script is isolated, or it would reorder it. */
export function listOf(names: string[], joiner: 'and' | 'or' = 'and'): string {
  return LIST[joiner].format(names.map((name) => (/^[ -~]*$/.test(name) ? name : `\u2068${name}\u2069`)));
}
