/* Finds Markdown's fenced code blocks, in linear time. */

export interface Fence {
  /** The line that opened it, and one that would close it. */
  opening: string;
  closing: string;
}

/** A line's part in a code block. `fence` is the block that is open when the line begins. */
export type FencedLine =
  | { text: string; role: 'prose' | 'opens'; fence?: undefined }
  | { text: string; role: 'code' | 'closes'; fence: Fence };

interface OpenFence extends Fence {
  marks: string;
  /** How many quotations it stands in, and how far a list's item indents it. */
  depth: number;
  indent: number;
}

const QUOTES = /^[ \t>]*/;
const QUOTES_AND_LISTS = /^(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])(?=[ \t])){0,200}/;
const LIST_MARKS = /[^ \t>]/g;

function depthOf(prefix: string): number {
  return prefix.split('>').length - 1;
}

function fenceOpenedBy(line: string, containers: RegExp): OpenFence | undefined {
  const prefix = containers.exec(line)?.[0] ?? '';
  const marks = /^(?:`{3,}|~{3,})/.exec(line.slice(prefix.length))?.[0];
  if (marks === undefined || line.includes(marks.charAt(0), prefix.length + marks.length)) return undefined;
  const margin = prefix.replace(LIST_MARKS, ' ');
  const indent = margin === prefix ? 0 : prefix.search(LIST_MARKS) + 1;
  return { opening: line, closing: margin + marks, marks, depth: depthOf(prefix), indent };
}

/** Whether the quotation or the list item that holds a fence has ended, and so the fence with it. */
function hasLeft({ depth, indent }: OpenFence, line: string, afterBlank: boolean): boolean {
  const prefix = QUOTES.exec(line)?.[0] ?? '';
  if (depthOf(prefix) < depth) return true;
  if (prefix.length >= indent || line.trim() === '' || /^(```|~~~)/.test(line.slice(prefix.length))) return false;
  // People often leave an item's code unindented, so only a new item or a new paragraph ends it.
  return afterBlank || QUOTES_AND_LISTS.exec(line)?.[0] !== prefix;
}

/**
 * Each line keeps its line break. A fence that is left open runs to the end of whatever holds it. `flat` knows no lists
 * and no end of a quotation, which is how the histories of 0.2.0 and earlier must be replayed.
 */
export function fencedLines(text: string, flat = false): FencedLine[] {
  let open: OpenFence | undefined;
  return text.split(/(?<=\n)/).map((line, index, lines): FencedLine => {
    if (open && !flat && hasLeft(open, line, lines[index - 1]?.trim() === '')) open = undefined;
    const fence = open;
    if (!fence) {
      open = fenceOpenedBy(line, flat ? QUOTES : QUOTES_AND_LISTS);
      return { text: line, role: open ? 'opens' : 'prose' };
    }
    const prefix = QUOTES.exec(line)?.[0] ?? '';
    const rest = line.slice(prefix.length).trimEnd();
    const closes = /^(`+|~+)$/.test(rest) && rest.startsWith(fence.marks) && (flat || depthOf(prefix) === fence.depth);
    if (closes) open = undefined;
    return { text: line, role: closes ? 'closes' : 'code', fence };
  });
}
