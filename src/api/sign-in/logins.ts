import { randomUUID } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { ClientContext } from '../../client/context';
import { Revocations } from '../../client/revocations';
import { MAX_LOGIN_S, type OidcConfig } from '../../config/auth';
import { secretsOf } from '../../config/shared';
import { ParleyError } from '../../domain/shared/errors';
import { after } from '../../domain/shared/time';
import { isRevoked, type Identity } from '../access/tokens';
import { SealedCookies } from './cookies';
import { Provider, SignInError, type Attempt, type Vouched } from './provider';

const LOGIN = 'login';
/** Each attempt has a cookie of its own, so that several tabs can sign in at once. Their number is bounded by a header's size. */
const ATTEMPTS = { prefix: 'try-', most: 4, lastS: 900 };

type Login = Vouched & { id: string };

function identityOf({ subject, isOperator, issuedAt, expiresAt }: Vouched): Identity {
  const credential = { subject, issuedAt, expiresAt };
  return isOperator ? { role: 'service', ...credential } : { role: 'person', ...credential };
}

function firstOf(header: string | string[] | undefined): string | undefined {
  return (
    String(header ?? '')
      .split(',', 1)[0]
      ?.trim() || undefined
  );
}

/**
 * Logins through the company's provider. A login is a sealed cookie, and all that is stored is its end: a sign-out or a
 * revocation, each a mark in Temporal that names nobody.
 */
export class Logins {
  private readonly provider: Provider;
  private readonly cookies: SealedCookies;
  private readonly revocations: Revocations;

  constructor(
    private readonly options: OidcConfig,
    private readonly context: ClientContext,
    private readonly prefix: string,
  ) {
    const { issuer = '', clientId = '', clientSecret, subjectClaim = 'sub' } = options;
    this.provider = new Provider(options);
    this.revocations = new Revocations(context);
    this.cookies = new SealedCookies(
      secretsOf(context.config.auth?.tokenSecret ?? clientSecret),
      [context.temporal.options.namespace, context.taskQueue, issuer, clientId, subjectClaim],
      (request) => /^https:/i.test(this.baseUrl(request)),
    );
  }

  /** Gives the provider's page to send the browser to. `page` is where it is to come back to. */
  async begin(reply: FastifyReply, page: string): Promise<string> {
    const { request } = reply;
    const { url, attempt } = await this.provider.begin(`${this.baseUrl(request)}/auth/callback`);
    const earlier = [...this.cookies.sent(request).keys()].filter((name) => name.startsWith(ATTEMPTS.prefix));
    for (const name of earlier.slice(0, 1 - ATTEMPTS.most)) this.cookies.clear(reply, name);
    const name = ATTEMPTS.prefix + attempt.state;
    await this.cookies.set(reply, name, { ...attempt, page }, after(Date.now(), ATTEMPTS.lastS));
    return url;
  }

  /** The attempt that this browser began with that `state`. The reply takes it away, whatever comes of it. */
  async takeAttempt(reply: FastifyReply, state: string): Promise<Attempt & { page: string }> {
    const attempt = await this.cookies.read<Attempt & { page: string }>(reply.request, ATTEMPTS.prefix + state);
    if (!attempt) {
      const message =
        'This sign-in was not begun in this browser, has been used already, or has expired. Sign in again.';
      throw new SignInError(400, message);
    }
    this.cookies.clear(reply, ATTEMPTS.prefix + state);
    return attempt;
  }

  async finish(reply: FastifyReply, attempt: Attempt, query: URLSearchParams): Promise<void> {
    const vouched = await this.provider.finish(attempt, query);
    const { loginS } = this.options;
    const expiresAt = Math.min(after(Date.now(), loginS ?? MAX_LOGIN_S), loginS ? Infinity : vouched.expiresAt);
    if (expiresAt <= Date.now())
      throw new SignInError(401, "The provider's answer has expired already. Check its clock and Parley's.");
    // A sign-out must leave no earlier login of this browser behind.
    const [issuedAt] = await Promise.all([this.revocations.issueTime(vouched.subject), this.end(reply.request)]);
    await this.cookies.set(reply, LOGIN, { ...vouched, id: randomUUID(), issuedAt, expiresAt }, expiresAt);
  }

  /** The cookie stays if the sign-out cannot be stored, so that it can be tried again. */
  async signOut(reply: FastifyReply): Promise<void> {
    await this.end(reply.request);
    this.cookies.clear(reply, LOGIN);
  }

  /** Undefined unless the request has a login that still holds. */
  async byCookie(request: FastifyRequest): Promise<Identity | undefined> {
    const login = await this.cookies.read<Login>(request, LOGIN);
    if (!login) return undefined;
    const isStillSignedIn = async (): Promise<boolean> => !(await this.revocations.hasSignedOut(login.id));
    const caller = { ...identityOf(login), isStillSignedIn };
    const [signedIn, revoked] = await Promise.all([isStillSignedIn(), isRevoked(this.revocations, caller)]);
    return signedIn && !revoked ? caller : undefined;
  }

  /** Undefined for a credential that is no access token. Gives the refusal for one that is not accepted. */
  async byAccessToken(token: string): Promise<Identity | ParleyError | undefined> {
    try {
      const vouched = await this.provider.readAccessToken(token);
      return vouched && identityOf(vouched);
    } catch (error) {
      if (!(error instanceof SignInError)) throw error;
      const { status, message, cause } = error;
      return new ParleyError({ code: status === 503 ? 'unavailable' : 'unauthenticated', message }, { cause });
    }
  }

  private async end(request: FastifyRequest): Promise<void> {
    const login = await this.cookies.read<Login>(request, LOGIN);
    if (login) await this.revocations.signOut(login.id);
  }

  /** A forged header gains nothing, since the provider sends a browser only to an address that is registered with it. */
  private baseUrl({ headers, protocol, host }: FastifyRequest): string {
    const origin = `${firstOf(headers['x-forwarded-proto']) ?? protocol}://${firstOf(headers['x-forwarded-host']) ?? host}`;
    return (this.context.config.publicUrl ?? origin + this.prefix).replace(/\/+$/, '');
  }
}
