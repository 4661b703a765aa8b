import { ParleyError } from '../domain/shared/errors';
import { timestamp } from '../domain/shared/time';
import { authorKey } from '../store';
import { withinDeadline } from '../config/deadline';
import { readMark, setMark } from '../temporal/marks';
import type { ClientContext } from './context';

const LOOK_UP_MS = 2000;

/** When each subject's tokens and links were last revoked, by Temporal's clock. Those that were made later are valid. */
export class Revocations {
  constructor(private readonly context: ClientContext) {}

  /** Ends every token and link that `subject` has been given so far. */
  async revoke(subject: string): Promise<{ subject: string; revoked_at: string }> {
    await setMark(this.context, 'revocation', subject);
    return { subject, revoked_at: timestamp(await this.lastRevokedAt(subject)) };
  }

  /** The `issuedAt` for a credential that is made now: after every revocation so far, and before any to come. */
  async issueTime(subject: string): Promise<number> {
    return (await this.lastRevokedAt(subject)) + 1;
  }

  /**
   * Whether a credential from `issuedAt`, in milliseconds since the epoch, is revoked. Throws a 503 if that cannot be
   * checked. `isOld` is for one that 0.2.0 or earlier made, whose revocation may be in the database.
   */
  async isRevoked(subject: string, issuedAt: number, isOld = false): Promise<boolean> {
    if (issuedAt <= (await this.lastRevokedAt(subject))) return true;
    return isOld && this.context.database.configured && issuedAt <= (await this.revokedInDatabaseAt(subject));
  }

  /** Ends one login, wherever a copy of its cookie is. */
  signOut(loginId: string): Promise<void> {
    return setMark(this.context, 'signOut', loginId);
  }

  async hasSignedOut(loginId: string): Promise<boolean> {
    return (await readMark(this.context, 'signOut', loginId)) !== undefined;
  }

  private async lastRevokedAt(subject: string): Promise<number> {
    return (await readMark(this.context, 'revocation', subject))?.at ?? -1;
  }

  private async revokedInDatabaseAt(subject: string): Promise<number> {
    const lookUp = () =>
      this.context.database.query((db) =>
        db
          .selectFrom('parley_revocations')
          .select('revoked_at')
          .where('subject_key', '=', authorKey(subject))
          .executeTakeFirst(),
      );
    const row = await withinDeadline(Date.now() + LOOK_UP_MS, lookUp).catch((cause: unknown) => {
      const message = 'This token or link cannot be checked while the database is away. Ask for a new one.';
      throw new ParleyError({ code: 'unavailable', message }, { cause });
    });
    return row ? Date.parse(row.revoked_at) : -1;
  }
}
