import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ParleyClient } from '../../client';
import { resourcesOf, type Decidable } from '../../client/resources';
import { namesCovering } from '../../config/groups';
import { readLink } from '../../client/links';
import { contextOf } from '../../client/parley-client';
import type { ConnectorsConfig } from '../../config/connectors';
import { SESSION_GRANT_S } from '../../domain/actions/grants';
import { admitted } from '../../config/sight';
import { audienceOf, isAction, isWaitingFor } from '../../domain/approvals/audience';
import { statusOf } from '../../domain/calls';
import { holderOf, sightOf } from '../../domain/approvals/sight';
import { badRequest, ParleyError } from '../../domain/shared/errors';
import { KIB } from '../../domain/shared/text';
import { ballotOf } from '../../connectors/shared/cards';
import { refusalText } from '../../client/chats/clicks';
import { answersIn, faultIn, writtenIn } from './fields';
import { closedPage, linkPage, type LinkView } from './page';
import { WORDS, type Words } from './words';

const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'cache-control': 'no-store',
  'content-security-policy':
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

/** The token is the credential. It is in the URL, so the request is kept out of the log. */
const OPTIONS = { bodyLimit: 256 * KIB, logLevel: 'warn', config: { checksOwnSignature: true } } as const;

/** A link whose page shows nothing of its resource. */
interface Closed {
  status: number;
  why: string;
}

function wordsFor({ headers }: FastifyRequest): Words {
  return /^zh/i.test(headers['accept-language'] ?? '') ? WORDS.zh : WORDS.en;
}

function send(reply: FastifyReply, status: number, html: string): FastifyReply {
  return reply.code(status).headers(HEADERS).send(html);
}

const revisionIn = (sent: URLSearchParams): number => Number(sent.get('revision') ?? 1);

function decide(parley: ParleyClient, resource: Decidable, by: string, sent: URLSearchParams): Promise<Decidable> {
  const { actions, clarifications } = parley;
  const decision = sent.get('decision');
  const reason = writtenIn(sent, 'reason')?.trim() || undefined;
  if (isAction(resource)) {
    const vote = { by, revision: revisionIn(sent) };
    if (decision === 'confirm') return actions.confirm(resource.id, vote);
    if (decision === 'allow') return actions.confirm(resource.id, { ...vote, remember_s: SESSION_GRANT_S });
    if (decision === 'decline') return actions.decline(resource.id, { ...vote, reason });
  } else {
    if (decision === 'answer') return clarifications.answer(resource.id, { by, answers: answersIn(sent, resource) });
    if (decision === 'decline') return clarifications.decline(resource.id, { by, reason });
  }
  return Promise.reject(badRequest('decision', 'is not one of the buttons'));
}

function noticeOf(error: ParleyError, { resource, subject, words }: LinkView, sent: URLSearchParams): string {
  const kind = (['confirm', 'allow', 'decline'] as const).find((each) => each === sent.get('decision'));
  const press = kind && { by: subject, choice: { kind, revision: revisionIn(sent) } };
  if (error.code !== 'invalid_request') return refusalText(error, words, press);
  if (isAction(resource) || sent.get('decision') !== 'answer') return words.unclear;
  const faults = resource.questions.map((question, index) => faultIn(sent, question, index, words));
  if (faults.includes(words.page.unanswered)) return words.incomplete;
  return faults.some(Boolean) ? words.page.doesNotFit : words.unclear;
}

/** As its mails name it, or else by its address. */
function senderOf({ email, publicUrl }: ConnectorsConfig): string | undefined {
  return email?.from ?? (publicUrl && new URL(publicUrl).host);
}

/** The pages of links. Loading one decides nothing, since mail scanners load them too. */
export function linkPageRoutes(app: FastifyInstance, parley: ParleyClient): void {
  const context = contextOf(parley);
  const sender = senderOf(context.config);

  async function viewOf(request: FastifyRequest): Promise<LinkView | Closed> {
    const words = wordsFor(request);
    const grant = await readLink(context, (request.params as { token: string }).token);
    const resource = grant && (await resourcesOf(context).read(grant.resourceId))?.resource;
    if (!grant || !resource) return { status: 404, why: words.noSuchLink };
    const { subject } = grant;
    const reader = holderOf(resource, subject);
    if (!(await admitted(context.config, reader, resource))) {
      const why = sightOf(reader, resource).kind === 'if_member' ? words.notYours : words.notAllowed;
      return { status: request.method === 'POST' ? 403 : 200, why };
    }
    const view = { resource, subject, sender, words, mayDecide: false };
    if (ballotOf(resource) === null) return view;
    if (isAction(resource) && resource.processing?.some(({ by }) => by === subject)) {
      return { ...view, words: { ...words, waiting: words.received } };
    }
    const hookDecides = isAction(resource) && !resource.approval && resource.custom_authorization === true;
    const names = await namesCovering(context.config, subject, audienceOf(resource).waitingFor);
    return { ...view, mayDecide: hookDecides || isWaitingFor(resource, subject, names) };
  }

  const sendClosed = (request: FastifyRequest, reply: FastifyReply, { status, why }: Closed): FastifyReply =>
    send(reply, status, closedPage(wordsFor(request), why));

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, (_request, text, done) => done(null, text));
  app.setErrorHandler((error, request, reply) => {
    request.log.warn({ err: error }, "A link's page could not be served");
    const status = error instanceof ParleyError ? error.status : ((error as { statusCode?: number }).statusCode ?? 500);
    return send(reply, status, closedPage(wordsFor(request), wordsFor(request).tryAgain));
  });

  app.get('/v1/links/:token', OPTIONS, async (request, reply) => {
    const view = await viewOf(request);
    return 'why' in view ? sendClosed(request, reply, view) : send(reply, 200, linkPage(view));
  });

  app.post('/v1/links/:token', OPTIONS, async (request, reply) => {
    const view = await viewOf(request);
    if ('why' in view) return sendClosed(request, reply, view);
    const sent = new URLSearchParams(typeof request.body === 'string' ? request.body : '');
    try {
      const result = await decide(parley, view.resource, view.subject, sent);
      // A question does not show a response that waits for a worker, so a redirect would bring back an empty form.
      if (!isAction(result) && statusOf(result) === 202)
        return await send(reply, 200, linkPage({ ...view, mayDecide: false, isQueued: true }));
    } catch (error) {
      if (!(error instanceof ParleyError)) throw error;
      const notice = noticeOf(error, view, sent);
      const now = await viewOf(request).catch(() => view);
      return 'why' in now
        ? sendClosed(request, reply, now)
        : send(reply, error.status, linkPage({ ...now, notice, sent }));
    }
    // The redirect lets a person reload the page without sending the form again.
    return reply.header('cache-control', 'no-store').redirect((request.params as { token: string }).token, 303);
  });
}
