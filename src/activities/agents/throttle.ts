/** Sends a text that changes quickly: the first version at once, and then the latest at most once in each interval. */
export class Throttle {
  private latest?: string;
  private timer?: NodeJS.Timeout;
  private sending = false;
  private closed = false;

  constructor(
    private readonly intervalMs: number,
    /** Gives undefined if it chose not to send. The next text then waits only a fifth of the interval. */
    private readonly send: (text: string) => Promise<unknown> | undefined,
  ) {}

  set(text: string): void {
    this.latest = text;
    if (!this.timer && !this.sending) this.flush();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private flush(): void {
    const { latest } = this;
    this.latest = this.timer = undefined;
    if (latest === undefined || this.closed) return;
    const sent = this.send(latest);
    this.sending = true;
    void Promise.allSettled([sent]).then(() => {
      this.sending = false;
      if (!this.closed) this.timer = setTimeout(() => this.flush(), this.intervalMs / (sent ? 1 : 5));
    });
  }
}
