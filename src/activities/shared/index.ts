import type { Update } from '../../domain/shared/record';

export interface SharedActivities {
  /** Gives its argument back, which puts it in the history as this activity's result. */
  parleyRecord(update: Update): Promise<Update>;
  parleyHasReceivers(): Promise<boolean>;
}
