import { withinDeadline } from '../../config/deadline';
import type { Preparation } from '../../domain/actions/work';

/** An action whose latest preview took less than this is previewed within its workflow task. */
const QUICK_MS = 250;
/** A workflow task decides no command while it waits for a preview, so it waits no longer than this. */
const LONGEST_WAIT_MS = 1000;

/** Stands for every action that its caller executes, whose preview is taken to be quick until it proves slow. */
export const CALLERS = '';

/** Remembers which actions this worker has previewed quickly. A slow preview is thus not started twice every time. */
export class QuickPreviews {
  private readonly quickCodes = new Set([CALLERS]);

  async timed(code: string, preview: () => Promise<Preparation>): Promise<Preparation> {
    const startedAt = Date.now();
    const preparation = await preview();
    if (Date.now() - startedAt < QUICK_MS) this.quickCodes.add(code);
    else this.quickCodes.delete(code);
    return preparation;
  }

  /** Gives null if the preview is not known to be quick, overruns or throws. The workflow then schedules it as usual. */
  async tryNow(code: string, preview: () => Promise<Preparation>): Promise<Preparation | null> {
    if (!this.quickCodes.has(code)) return null;
    try {
      return await withinDeadline(Date.now() + LONGEST_WAIT_MS, () => this.timed(code, preview));
    } catch {
      this.quickCodes.delete(code);
      return null;
    }
  }
}
