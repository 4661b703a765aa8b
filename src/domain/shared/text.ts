export const KIB = 1024;

function widthOf(codePoint: number): number {
  if (codePoint < 0x80) return 1;
  if (codePoint < 0x800) return 2;
  return codePoint < 0x10000 ? 3 : 4;
}

/** How much of `text` fits in `maxBytes` of UTF-8 without splitting a character. */
function fit(text: string, maxBytes: number): { length: number; bytes: number } {
  let length = 0;
  let bytes = 0;
  while (length < text.length) {
    const width = widthOf(text.codePointAt(length) ?? 0);
    if (bytes + width > maxBytes) break;
    bytes += width;
    length += width === 4 ? 2 : 1;
  }
  return { length, bytes };
}

export function byteLength(text: string): number {
  return fit(text, Infinity).bytes;
}

export function jsonBytes(value: unknown): number {
  return byteLength(JSON.stringify(value));
}

/** The longest start of `text` that holds at most `maxBytes` of UTF-8. */
export function cutToBytes(text: string, maxBytes: number): string {
  return text.slice(0, fit(text, maxBytes).length);
}

export function exceedsCodePoints(text: string, max: number): boolean {
  return text.length > max && (text.length > 2 * max || [...text].length > max);
}

/** `text` on one line of at most `maxBytes`, with an ellipsis where it was cut. */
export function oneLine(text: string, maxBytes = 160): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return cutToBytes(line, maxBytes) === line ? line : `${cutToBytes(line, maxBytes - 3)}…`;
}

/** Optional text without the white space around it. Blank text counts as none. */
export function trimmed(text: string | undefined): string | null {
  return text?.trim() || null;
}

/**
 * Text with its differences of case and width removed. Normalising sorts each run of combining marks in quadratic
 * time, so a run is first cut to the 30 that Unicode says real text never exceeds.
 */
export function fold(text: string): string {
  return text
    .replace(/[\p{M}\uff9e\uff9f]{31,}/gu, (run) => [...run.slice(0, 60)].slice(0, 30).join(''))
    .normalize('NFKC')
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replaceAll('ς', 'σ');
}

/** Text that stays text between tags and inside a quoted attribute. */
export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
