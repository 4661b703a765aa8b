import { useMemo, type ReactNode } from 'react';
import { unmasked, visible } from '../../../domain/actions/shown';
import { isRecord, type Json, type JsonObject } from '../../../domain/shared/json';
import { useLabels } from '../live/context';
import { compareLines, markChanges, type Line } from './changes';

/* A tool's arguments, whole: nothing is folded away, and a character that draws nothing is shown by its code. */

/** A longer text gets a block of its own. */
const MAX_INLINE = 120;
/** Below this depth a value is shown as JSON, so that a phone keeps room for it. */
const MAX_LEVELS = 4;
/** How tools name a text and the one that replaces it. */
const PAIRS = [
  [/^old(?![a-z])/, 'new'],
  [/^before$/, 'after'],
  [/^(search|find)$/, 'replace'],
] as const;

export function Marked({ before, after }: { before: string; after: string }) {
  return (
    <>
      {markChanges(unmasked(before), unmasked(after)).map(({ text, changed }, at) =>
        changed ? <mark key={at}>{text}</mark> : text,
      )}
    </>
  );
}

/** It scrolls, so it says how much it holds, and the keyboard can reach it. */
function Block({ name, size, children }: { name: string; size: string; children: ReactNode }) {
  return (
    <div className="parley-across">
      <dt>
        {name} <span>{size}</span>
      </dt>
      <dd>
        <div className="parley-block" role="group" aria-label={name} tabIndex={0}>
          {children}
        </div>
      </dd>
    </div>
  );
}

/** The line that replaced a line, or that it replaced, where a run of lines gave way to as many. */
function counterparts(lines: Line[]): Map<number, string> {
  const found = new Map<number, string>();
  const shape = lines.map(({ change }) => change[0]).join('');
  for (const { index, 1: removed = '', 2: added = '' } of shape.matchAll(/(r+)(a*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++)
      found.set(at, lines[at + added.length]?.text ?? '').set(at + added.length, lines[at]?.text ?? '');
  }
  return found;
}

function BeforeAndAfter({ name, before, after }: { name: string; before: string; after: string }) {
  const labels = useLabels();
  const lines = compareLines(visible(before), visible(after));
  const others = counterparts(lines);
  const count = (kind: Line['change']): number => lines.filter(({ change }) => change === kind).length;
  return (
    <Block name={name} size={labels.linesChanged(count('removed'), count('added'))}>
      {lines.map(({ change, text }, at) => {
        const Tag = change === 'removed' ? 'del' : change === 'added' ? 'ins' : 'span';
        const other = others.get(at);
        return (
          <Tag key={at} className="parley-line">
            {other === undefined ? text : <Marked before={other} after={text} />}
          </Tag>
        );
      })}
    </Block>
  );
}

/** A string is in quotes only where it could pass for something else, or its ends would not show. */
function inline(value: Json): string {
  const isPlain = typeof value === 'string' && !/^(true|false|null|[-\d.e+]*)$|^[\s"[{]|\s$/.test(value);
  return visible(isPlain ? value : typeof value === 'string' ? `"${value}"` : JSON.stringify(value));
}

const nameOf = (key: string): string => visible(/^[\p{L}\p{N}_.-]+$/u.test(key) ? key : JSON.stringify(key));

function Row({ name, value, level }: { name: string; value: Json; level: number }) {
  const labels = useLabels();
  const isNested = (part: Json): boolean => typeof part === 'object' && part !== null;
  const parts = isNested(value) ? Object.values(value as JsonObject) : [];
  if (level < MAX_LEVELS && (isRecord(value) ? parts.length > 0 : parts.some(isNested))) {
    // A list's items are not indented, so that a phone has room for what is in them.
    if (Array.isArray(value)) {
      const nameAt = (at: number): string => `${name} · ${labels.outOf(at + 1, value.length)}`;
      return (
        <>
          {value.map((item, at) => (
            <Row key={at} name={nameAt(at)} value={item} level={level + 1} />
          ))}
        </>
      );
    }
    return (
      <div className="parley-across">
        <dt>{name}</dt>
        <dd>
          <Rows values={value as JsonObject} level={level + 1} />
        </dd>
      </div>
    );
  }
  const short = inline(value);
  if (short.length <= MAX_INLINE && !short.includes('\n')) {
    return (
      <div>
        <dt>{name}</dt>
        <dd>{short}</dd>
      </div>
    );
  }
  const text = visible(typeof value === 'string' ? value : JSON.stringify(value, null, level < MAX_LEVELS ? 1 : 0));
  const lines = text.split('\n');
  return (
    <Block name={name} size={labels.lines(lines.length - (lines.at(-1) === '' ? 1 : 0))}>
      {text}
    </Block>
  );
}

function Rows({ values, level }: { values: JsonObject; level: number }) {
  const keys = Object.keys(values);
  const replacements = new Map<string, string>();
  for (const key of keys) {
    const [pattern, word = ''] = PAIRS.find(([old]) => old.test(key)) ?? [];
    const other = pattern && key.replace(pattern, word);
    if (other && typeof values[key] === 'string' && typeof values[other] === 'string') replacements.set(key, other);
  }
  const replacing = new Set(replacements.values());
  return (
    <dl className="parley-arguments">
      {keys.map((key) => {
        const other = replacements.get(key);
        if (other === undefined)
          return !replacing.has(key) && <Row key={key} name={nameOf(key)} value={values[key] ?? null} level={level} />;
        const name = `${nameOf(key)} → ${nameOf(other)}`;
        return <BeforeAndAfter key={key} name={name} before={values[key] as string} after={values[other] as string} />;
      })}
    </dl>
  );
}

export function Arguments({ values }: { values: JsonObject }) {
  // A card is drawn again as its time runs down, and comparing long texts is slow.
  return useMemo(() => (Object.keys(values).length > 0 ? <Rows values={values} level={0} /> : null), [values]);
}
