import type { FastifyInstance } from 'fastify';
import { invalid, ParleyError } from '../../domain/shared/errors';
import { isDeeperThan, MAX_JSON_DEPTH } from '../../domain/shared/json';
import { KIB } from '../../domain/shared/text';
import { roundedNumbersIn } from '../../json';
import { badRequest } from './problems';

export const MAX_BODY_BYTES = KIB * KIB;

function textOf(bytes: Buffer, contentType: string): string {
  const byteOrderMark = { fffe: 'utf-16le', feff: 'utf-16be', efbb: 'utf-8' }[bytes.toString('hex', 0, 2)];
  const charset = byteOrderMark ?? /charset="?([\w-]+)/i.exec(contentType)?.[1] ?? 'utf-8';
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    throw badRequest('', `is not text in ${charset}; send UTF-8`);
  }
}

/** Parses a request's JSON body. Undefined if the body is empty. */
export function readBody(bytes: Buffer, contentType: string): unknown {
  const text = textOf(bytes, contentType);
  if (text.trim() === '') return undefined;
  // A browser lets another site's page post a form or plain text, with the user's cookies and no CORS preflight.
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(contentType)) {
    throw badRequest('', 'needs the header Content-Type: application/json');
  }
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch (error) {
    throw badRequest('', `is not JSON (${(error as SyntaxError).message})`);
  }
  if (isDeeperThan(body, MAX_JSON_DEPTH)) throw badRequest('', `must be at most ${MAX_JSON_DEPTH} levels deep`);
  const rounded = roundedNumbersIn(text);
  if (rounded.length > 0) throw new ParleyError(invalid(rounded));
  return body;
}

export function acceptJson(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer', bodyLimit: MAX_BODY_BYTES }, (request, bytes, done) => {
    try {
      done(null, readBody(bytes as Buffer, request.headers['content-type'] ?? ''));
    } catch (error) {
      done(error as Error);
    }
  });
}
