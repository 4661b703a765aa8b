import type { Action, TimelineEntry } from '../../../domain/actions/resource';
import { isWaitingFor } from '../../../domain/approvals/audience';
import type { Me } from '../../../domain/calls/results';
import { LABELS } from '../labels';
import type { ParleyRequest } from '../live/statuses';
import { isolated, listOf } from '../ui/text';

/* Who may decide and who did, in words. */

export interface Sender {
  by?: string | null;
  operator?: string | null;
  channel?: string | null;
  via?: TimelineEntry['via'];
}

/** "mia", "Sam on behalf of cus_1", "mia, in slack", or nothing. */
export function nameOf({ by, operator, channel, via }: Sender, labels = LABELS): string {
  const who = isolated(by ? labels.person(by) : (operator ?? ''));
  const name = by && operator && by !== operator ? labels.actingFor(isolated(operator), who) : who;
  if (via === 'grant') return labels.byGrant(name);
  return name && channel ? labels.inChannel(name, isolated(channel)) : name;
}

/** `user:mia` and `group:managers` read "mia or managers". */
export function audienceInWords(names: string[], labels = LABELS, customerId?: string): string {
  const each = names.map((name) =>
    name === 'customer'
      ? labels.theCustomer(customerId && labels.person(customerId))
      : name.startsWith('user:')
        ? labels.person(name.slice('user:'.length))
        : name.replace(/^group:/, ''),
  );
  return listOf(each, 'or', labels);
}

/** Who decided an action, in a few words. Empty until somebody has. */
export function decisionOn({ approval, timeline }: Action, labels = LABELS): string {
  const last = timeline.at(-1);
  if (last?.event === 'failed' && last.via === 'cancel') return labels.doneBy(labels.givenUp, nameOf(last, labels));
  const declined = timeline.find(({ event }) => event === 'declined');
  if (declined) return labels.doneBy(labels.statuses.declined, nameOf(declined, labels));
  const started = timeline.find(({ event }) => event === 'approved' || event === 'executing');
  if (!started) return '';
  if (started.via === 'policy') return labels.byPolicy;
  const votes: Sender[] = approval?.stages.flatMap((stage) => stage.votes) ?? [started];
  const granted = timeline.filter(({ via }) => via === 'grant').map(({ by }) => by);
  const names = votes.map(({ by, operator }) =>
    nameOf({ by, operator, via: by && granted.includes(by) ? 'grant' : undefined }, labels),
  );
  return labels.doneBy(labels.confirmed, labels.allOf(names.filter(Boolean)));
}

/** Whether a response from this caller could count. The API decides; this only hides buttons that cannot work. */
export function mayRespond(resource: ParleyRequest, { role, subject, names }: Me): boolean {
  // An operator can act for anybody.
  if (role !== 'person' || subject === null) return role === 'service';
  // With no stages, an `authorizeConfirmation` hook alone decides, and only it knows whom it allows.
  if ('approval' in resource && !resource.approval && resource.custom_authorization) return true;
  return isWaitingFor(resource, subject, names ?? [`user:${subject}`]);
}
