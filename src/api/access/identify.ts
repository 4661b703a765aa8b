import { createHash } from 'node:crypto';
import { isDeepStrictEqual, types } from 'node:util';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Revocations } from '../../client/revocations';
import { requiresCredentials, type AuthConfig } from '../../config/auth';
import { secretsOf } from '../../config/shared';
import { ParleyError } from '../../domain/shared/errors';
import { bearerIn } from '../../domain/shared/headers';
import { isRecord } from '../../domain/shared/json';
import type { Logins } from '../sign-in/logins';
import { refuseOtherSites } from './origins';
import { isRevoked, readToken, type Identity } from './tokens';

const READ_METHODS = ['GET', 'HEAD'];

const name = z.union([z.string().min(1), z.int().transform(String)]);
const names = z.array(name).optional();
/** A JWT's `exp` is in seconds. As milliseconds, a number below this would be a time before 1974. */
const FIRST_MS = 1e11;
const expiresAt = z
  .union([
    z.custom<Date>((at) => types.isDate(at)),
    z.iso.datetime({ offset: true }),
    z.number().transform((at) => (at < FIRST_MS ? at * 1000 : at)),
  ])
  .nullish()
  .transform((at) => (at === null || at === undefined ? undefined : new Date(at).getTime()));
const callerSchema = z.discriminatedUnion('role', [
  z.object({ role: z.literal('service'), expiresAt }),
  z.object({ role: z.literal('agent'), agents: names, sessionPrefix: z.string().min(1).exactOptional(), expiresAt }),
  z.object({ role: z.literal('person'), subject: name, sessionIds: names, roomIds: names, expiresAt }),
]);
type Login = z.output<typeof callerSchema>;

/** Keys are looked up by their hash, so that the time of a lookup reveals nothing about a key. */
function digest(key: string): string {
  return createHash('sha256').update(key.trim()).digest('hex');
}

async function askHost(auth: AuthConfig, request: FastifyRequest): Promise<Login | undefined> {
  try {
    const caller = await auth.authenticate?.(request);
    const login = caller ? callerSchema.parse(caller) : undefined;
    return Date.now() < (login?.expiresAt ?? Infinity) ? login : undefined;
  } catch (cause) {
    if (isRecord(cause) && (cause.statusCode === 401 || cause.statusCode === 403)) throw cause as unknown;
    throw new ParleyError({ code: 'unavailable', message: 'The login could not be checked. Try again.' }, { cause });
  }
}

async function callerFromHostLogin(auth: AuthConfig, request: FastifyRequest): Promise<Identity | undefined> {
  const login = await askHost(auth, request);
  const rightsOf = (each?: Login): object => ({ ...each, expiresAt: undefined });
  const isStillSignedIn = async (): Promise<boolean> =>
    isDeepStrictEqual(rightsOf(await askHost(auth, request)), rightsOf(login));
  return login && { ...login, isStillSignedIn };
}

/** EventSource cannot set headers. A URL may be kept by proxies, so only a token, which expires, may go there. */
function tokenOf(request: FastifyRequest): unknown {
  const inQuery = request.routeOptions.config.tokenInQuery && (request.query as Record<string, unknown>).access_token;
  return bearerIn(request.headers) ?? inQuery;
}

/** All of a browser's tabs share one cookie, so a page says whom it shows as signed in, and never acts as another. */
function refuseOtherLogin({ headers }: FastifyRequest, { subject }: Identity): void {
  const shown = headers['parley-subject'];
  if (shown === undefined || shown === encodeURIComponent(subject ?? '')) return;
  throw new ParleyError({ code: 'unauthenticated', message: 'Somebody else has signed in on this browser since.' });
}

/** With no `auth` anybody may do anything, so anybody may also ask for less: `as:SUBJECT,SESSION,ROOM` is that person. */
function localCaller(token: unknown): Identity {
  const [subject, ...ids] = /^as:(.*)/.exec(String(token))?.[1]?.split(',') ?? [];
  if (subject === undefined) return { role: 'service' };
  if (subject === '') throw new ParleyError({ code: 'unauthenticated', message: 'Name a person after `as:`.' });
  const isRoom = (id: string): boolean => id.startsWith('room_');
  return { role: 'person', subject, sessionIds: ids.filter((id) => id && !isRoom(id)), roomIds: ids.filter(isRoom) };
}

/** Makes the function that tells who sent a request: by a key, a token, a login at the provider, or the host's own. */
export function createAuthenticator(
  auth: AuthConfig | undefined,
  revocations: Revocations,
  logins?: Logins,
): (request: FastifyRequest) => Promise<Identity | undefined> {
  if (!auth || !requiresCredentials(auth)) return async (request) => localCaller(tokenOf(request));
  const keys = new Map(
    (auth.keys ?? []).flatMap(({ key, ...caller }, index) =>
      secretsOf(key).map((each) => [digest(each), { ...caller, keyName: `keys.${index}` }] as const),
    ),
  );

  return async (request) => {
    const bearer = bearerIn(request.headers);
    const byKey = bearer === undefined ? undefined : keys.get(digest(bearer));
    if (byKey) return byKey;
    const token = tokenOf(request);
    const ours = typeof token === 'string' && auth.tokenSecret ? await readToken(auth.tokenSecret, token) : undefined;
    const read = ours ?? (bearer === undefined ? undefined : await logins?.byAccessToken(bearer));
    const byToken = read instanceof ParleyError ? undefined : read;
    if (byToken && (await isRevoked(revocations, byToken))) {
      throw new ParleyError({ code: 'unauthenticated', message: 'This token has been revoked. Ask for a new one.' });
    }
    if (byToken) return byToken;
    // Whoever sends a token that has ended must hear of it, and not go on as whoever has signed in on that browser.
    const byCookie = token ? undefined : await logins?.byCookie(request);
    const byLogin = byCookie ?? (await callerFromHostLogin(auth, request));
    if (!byLogin && read instanceof ParleyError) throw read;
    if (byLogin) refuseOtherLogin(request, byLogin);
    // A browser sends its cookies along with whatever any page makes it post.
    if (byLogin && !READ_METHODS.includes(request.method)) refuseOtherSites(request, auth.corsOrigins);
    return byLogin;
  };
}
