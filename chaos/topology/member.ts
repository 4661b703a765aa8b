import { setTimeout as pause } from 'node:timers/promises';
import type { DataHarm, Harm } from '../schedule';

/** One life of a server. */
export interface Life {
  /** Resolves when it serves, and rejects if it ends first. */
  ready: Promise<unknown>;
  ended: Promise<unknown>;
  /** Synchronous, so that it also works while this process exits. */
  kill(): void;
  signal(signal: 'SIGSTOP' | 'SIGCONT' | 'SIGTERM'): void | Promise<void>;
  /** Only a database has this. Resolves when the harm is over. */
  harmData?(harm: DataHarm, forMs: number): Promise<void>;
  /** Only a worker has this. */
  cutOff?(forMs: number): Promise<unknown>;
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
  private rolledBack = false;

  constructor(
    readonly name: string,
    private readonly launch: (rolledBack: boolean) => Life,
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
      if (harm === 'read-only' || harm === 'restore') return life?.harmData?.(harm, forMs);
      if (harm === 'partition') return void (await life?.cutOff?.(forMs));
      if (harm === 'freeze') {
        await life?.signal('SIGSTOP');
        await pause(forMs);
        return life?.signal('SIGCONT');
      }
      await this.end(harm === 'kill' ? 'kill' : 'drain');
      if (harm === 'rollback') {
        this.rolledBack = true;
        await this.revive();
      }
      await pause(forMs);
      if (this.rolledBack) await this.end('drain');
      this.rolledBack = false;
      return this.revive();
    });
  }

  /** Kills it at once and for good. */
  async retire(): Promise<void> {
    this.retired = true;
    this.life?.kill();
    await this.life?.ended;
  }

  private async end(how: 'kill' | 'drain'): Promise<void> {
    this.meantToLive = false;
    if (how === 'kill') this.life?.kill();
    else await this.life?.signal('SIGTERM');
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
    const life = (this.life = this.launch(this.rolledBack));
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
