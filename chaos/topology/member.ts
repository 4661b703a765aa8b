import { setTimeout as pause } from 'node:timers/promises';
import type { Harm } from '../schedule';

/** One life of a server. */
export interface Life {
  /** Resolves when it serves, and rejects if it ends first. */
  ready: Promise<unknown>;
  ended: Promise<unknown>;
  /** Synchronous, so that it also works while this process exits. */
  kill(): void;
  signal(signal: 'SIGSTOP' | 'SIGCONT' | 'SIGTERM'): void | Promise<void>;
}

/** A start fails for as long as a fault keeps away what it needs. More failures than this have another cause. */
const MAX_STARTS = 8;
const START_GAP_MS = 1000;

/** A server that is harmed and brought back, one fault at a time. */
export class Member {
  /** When it ended with no fault to blame. */
  readonly deaths: Date[] = [];
  /** Resolves when the latest start or fault is over. */
  whole: Promise<void> = Promise.resolve();
  private life?: Life;
  private meantToLive = false;
  private retired = false;

  constructor(
    readonly name: string,
    private readonly launch: () => Life,
    /** What it cannot start without. */
    private readonly needs?: Member,
  ) {}

  start(): Promise<void> {
    return this.inTurn(() => this.revive());
  }

  /** Resolves when it serves again. */
  suffer(harm: Harm, forMs: number): Promise<void> {
    return this.inTurn(async () => {
      const { life } = this;
      if (harm === 'freeze') {
        await life?.signal('SIGSTOP');
        await pause(forMs);
        return life?.signal('SIGCONT');
      }
      this.meantToLive = false;
      if (harm === 'kill') life?.kill();
      else await life?.signal('SIGTERM');
      await life?.ended;
      await pause(forMs);
      return this.revive();
    });
  }

  /** Kills it at once and for good. */
  async retire(): Promise<void> {
    this.retired = true;
    this.life?.kill();
    await this.life?.ended;
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    this.whole = this.whole.then(work);
    // Whoever next awaits `whole` gets the failure.
    this.whole.catch(() => undefined);
    return this.whole;
  }

  private async revive(startsLeft = MAX_STARTS): Promise<void> {
    await this.needs?.whole;
    if (this.retired || this.meantToLive) return;
    const life = (this.life = this.launch());
    try {
      await life.ready;
    } catch (cause) {
      if (startsLeft === 1) throw new Error(`${this.name} does not start (${String(cause)})`, { cause });
      await pause(START_GAP_MS);
      return this.revive(startsLeft - 1);
    }
    this.meantToLive = true;
    void life.ended.then(() => {
      if (this.life !== life || !this.meantToLive || this.retired) return;
      this.meantToLive = false;
      this.deaths.push(new Date());
      void this.start();
    });
  }
}
