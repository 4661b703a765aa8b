import { randomBytes } from 'node:crypto';
import type { ConnectorsConfig } from '../config/connectors';
import { LINK_WORKFLOW, type LinkGrant } from '../domain/shared/registers';
import { createLinkBody, type CreateLink, type Link } from '../domain/connectors/resources';
import { badRequest, notFound } from '../domain/shared/errors';
import { keywordsFor } from '../domain/shared/record';
import { after, DAY_S, timestamp } from '../domain/shared/time';
import { resourcesOf, type Decidable } from './resources';
import { Revocations } from './revocations';
import { withStatus } from '../domain/calls';
import type { ClientContext } from './context';
import { hash } from '../temporal/hash';
import { IF_MISSING, rpc } from '../temporal/rpc';
import { checkBody } from './resources/commands';

/** How long after its resource's deadline a link still shows the outcome. */
const OUTCOME_S = 7 * DAY_S;

/** Temporal holds only a hash of the token, so whoever can read Temporal cannot use the link. */
function workflowIdOf({ taskQueue }: ClientContext, token: string): string {
  return `link_${hash(taskQueue, token)}`;
}

export async function mintLink(
  context: ClientContext,
  resource: Decidable,
  { subject, ttl_s, baseUrl }: Omit<CreateLink, 'resource_id'> & { baseUrl: string },
): Promise<Link> {
  const { temporal, taskQueue } = context;
  const now = Date.now();
  const deadline = Math.max(resource.expires_at === null ? 0 : Date.parse(resource.expires_at), now);
  const expiresAt = ttl_s === undefined ? after(deadline, OUTCOME_S) : after(now, ttl_s);
  const token = randomBytes(24).toString('base64url');
  await rpc(temporal, () =>
    temporal.workflow.start(LINK_WORKFLOW, {
      workflowId: workflowIdOf(context, token),
      taskQueue,
      startDelay: expiresAt - now,
      memo: { link: { resourceId: resource.id, subject, expiresAt } satisfies LinkGrant },
      typedSearchAttributes: keywordsFor('open', resource.session_id),
      staticSummary: 'Parley: a link. Terminate it to revoke the link',
    }),
  );
  return { url: `${baseUrl.replace(/\/+$/, '')}/v1/links/${token}`, expires_at: timestamp(expiresAt) };
}

/** Undefined for a token that was never made, has expired or was revoked. */
export async function readLink(context: ClientContext, token: string): Promise<LinkGrant | undefined> {
  if (!/^[\w-]{32}$/.test(token)) return undefined;
  const { temporal } = context;
  const found = await rpc(
    temporal,
    () => temporal.workflow.getHandle(workflowIdOf(context, token)).describe(),
    IF_MISSING,
  );
  const grant = found?.status.name === 'RUNNING' ? (found.memo?.link as LinkGrant | undefined) : undefined;
  if (!found || !grant || Date.now() >= grant.expiresAt) return undefined;
  const { subject, createdAt } = grant;
  const issuedAt = createdAt ?? found.startTime.getTime();
  return (await new Revocations(context).isRevoked(subject, issuedAt, createdAt !== undefined)) ? undefined : grant;
}

/** Pages on which one person can decide one question or action, with no sign-in. */
export class Links {
  constructor(private readonly context: ClientContext) {}

  async create(body: CreateLink): Promise<Link> {
    const { resource_id, ...grant } = checkBody(createLinkBody, body);
    const { publicUrl: baseUrl }: ConnectorsConfig = this.context.config;
    if (baseUrl === undefined) {
      throw badRequest('', 'needs `publicUrl` in the configuration, which links begin with');
    }
    const found = await resourcesOf(this.context).read(resource_id);
    if (!found) throw notFound('question or action');
    return withStatus(201, await mintLink(this.context, found.resource, { ...grant, baseUrl }));
  }
}
