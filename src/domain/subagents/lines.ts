export type Line =
  | { kind: 'line'; text: string }
  /** Given as soon as a line passes the limit. The rest of that line is dropped. */
  | { kind: 'overlong'; start: string };

/** How much of an overlong line is kept, to tell whether it was the response. */
const START_LENGTH = 200;

/** Cuts a stream of text into lines, holding at most `maxBytes` of it. */
export class LineSplitter {
  private pending = '';
  private bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly measure: (text: string) => number,
  ) {}

  /** The lines that `chunk` completes. Blank ones are left out. */
  *push(chunk: string): Generator<Line> {
    for (const [index, piece] of chunk.split('\n').entries()) {
      if (index > 0) yield* this.end();
      if (this.bytes > this.maxBytes) continue;
      this.pending += piece;
      this.bytes += this.measure(piece);
      // The CR of a CRLF is no part of the line.
      if (this.bytes <= this.maxBytes || (this.bytes === this.maxBytes + 1 && this.dropCarriageReturn())) continue;
      const start = this.pending.slice(0, START_LENGTH);
      this.pending = '';
      yield { kind: 'overlong', start };
    }
  }

  /** The last line, which needs no newline. */
  end(): Line[] {
    const text = this.pending.trim();
    this.pending = '';
    this.bytes = 0;
    return text === '' ? [] : [{ kind: 'line', text }];
  }

  private dropCarriageReturn(): boolean {
    if (!this.pending.endsWith('\r')) return false;
    this.pending = this.pending.slice(0, -1);
    this.bytes--;
    return true;
  }
}
