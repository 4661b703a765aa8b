import { databaseUrl } from '../config';
import { ParleyError } from '../domain/shared/errors';
import { causeOf } from '../domain/shared/failures';
import { timestamp } from '../domain/shared/time';
import { authorKey, Database } from '../store';
import type { BaseContext } from './shared/context';

/** People must still be able to answer while the database is away, so a look-up has this long. */
const LOOK_UP_MS = 2000;
/** After a look-up has failed, none is tried for this long. */
const REST_MS = 5000;

const instances = new WeakMap<BaseContext, Revocations>();

export function revocationsOf(context: BaseContext): Revocations {
  const revocations = instances.get(context) ?? new Revocations(context);
  instances.set(context, revocations);
  return revocations;
}

/** When each subject's tokens and links were last revoked. Those that were made later are valid. */
export class Revocations {
  private readonly database: Database;
  /** The revocations that this process has seen, which hold while the database is away. */
  private readonly known = new Map<string, number>();
  private restUntil = 0;

  constructor(private readonly context: BaseContext) {
    this.database = new Database(databaseUrl(context.config));
    context.onClose(() => this.database.close());
  }

  /** Ends every token and link that `subject` has been given so far. */
  async revoke(subject: string): Promise<{ subject: string; revoked_at: string }> {
    if (!this.database.configured) {
      const message = 'Revoking needs a database. Set `database` in the configuration, or retire the `tokenSecret`.';
      throw new ParleyError({ code: 'needs_database', message });
    }
    const revoked_at = timestamp(Date.now());
    await this.database.query((db) =>
      db
        .insertInto('parley_revocations')
        .values({ subject_key: authorKey(subject), revoked_at })
        .onConflict((row) =>
          row.column('subject_key').doUpdateSet({ revoked_at }).where('parley_revocations.revoked_at', '<', revoked_at),
        )
        .execute(),
    );
    this.remember(subject, revoked_at);
    return { subject, revoked_at };
  }

  /** Whether a token or link that was made at `issuedAt`, in milliseconds since the epoch, is revoked. It never rejects. */
  async isRevoked(subject: string, issuedAt: number): Promise<boolean> {
    const isKnownRevoked = (): boolean => issuedAt <= (this.known.get(subject) ?? -1);
    if (isKnownRevoked() || !this.database.configured || Date.now() < this.restUntil) return isKnownRevoked();
    let timer: NodeJS.Timeout | undefined;
    const tooSlow = new Promise((_, reject) => (timer = setTimeout(reject, LOOK_UP_MS, new Error('It is too slow'))));
    try {
      await Promise.race([this.lookUp(subject), tooSlow]);
    } catch (error) {
      this.restUntil = Date.now() + REST_MS;
      const message =
        'Revocations cannot be read from the database. Only those that this process has seen are enforced.';
      this.context.log?.warn(message, { cause: causeOf(error) });
    } finally {
      clearTimeout(timer);
    }
    return isKnownRevoked();
  }

  private async lookUp(subject: string): Promise<void> {
    const row = await this.database.query((db) =>
      db
        .selectFrom('parley_revocations')
        .select('revoked_at')
        .where('subject_key', '=', authorKey(subject))
        .executeTakeFirst(),
    );
    if (row) this.remember(subject, row.revoked_at);
  }

  private remember(subject: string, revokedAt: string): void {
    this.known.set(subject, Math.max(Date.parse(revokedAt), this.known.get(subject) ?? 0));
  }
}
