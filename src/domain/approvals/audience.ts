import type { Action } from '../actions/resource';
import type { Clarification } from '../clarifications/resource';
import { distinct, userName } from './names';
import { awaitedNames, barredSubjects, openStageOf, votersIn } from './stages';

/** Who an action or a question concerns. */
export interface Audience {
  /** The `user:` and `group:` names that may decide it now. */
  waitingFor: string[];
  /** True for a pending question with no `to`, which waits for whoever can see its session. */
  anyone: boolean;
  /** The subjects who cannot count, although a name in `waitingFor` may cover them. */
  excluded: string[];
  /** The names that may read it from any session, also after it has ended. */
  addressedTo: string[];
}

const NOBODY: Audience = { waitingFor: [], anyone: false, excluded: [], addressedTo: [] };

export function isAction(resource: object): resource is Action {
  return 'customer' in resource && 'timeline' in resource && 'idempotency_key' in resource;
}

function isClarification(resource: object): resource is Clarification {
  return 'questions' in resource;
}

function actionAudience({ status, approval, customer }: Action): Audience {
  const addressedTo = approval?.addressed_to ?? [];
  if (status !== 'awaiting_confirmation') return { ...NOBODY, addressedTo };
  if (!approval) return { ...NOBODY, waitingFor: [userName(customer.id)] };
  const excluded = distinct([...barredSubjects(approval, customer.id), ...votersIn(approval.stages)]);
  const waitingFor = awaitedNames(approval, customer.id).filter((name) => !excluded.map(userName).includes(name));
  return { waitingFor, anyone: false, excluded, addressedTo };
}

/** Empty for the resources of other flows, and for a list's summaries. */
export function audienceOf(resource: object): Audience {
  if (isAction(resource)) return actionAudience(resource);
  if (!isClarification(resource)) return NOBODY;
  const addressedTo = resource.to ?? [];
  if (resource.status !== 'pending') return { ...NOBODY, addressedTo };
  return { waitingFor: addressedTo, anyone: addressedTo.length === 0, excluded: [], addressedTo };
}

/** `names` are the person's own `user:` name and those of their groups. */
export function isWaitingFor(resource: object, subject: string, names: readonly string[]): boolean {
  const { waitingFor, anyone, excluded } = audienceOf(resource);
  return anyone || (!excluded.includes(subject) && waitingFor.some((name) => names.includes(name)));
}

/** True if this person has confirmed the action, and it still waits for other people. */
export function awaitsOnlyOthers({ status, approval }: Action, subject: string): boolean {
  return status === 'awaiting_confirmation' && votersIn(approval?.stages ?? []).includes(subject);
}

export function hasVotes({ approval }: Action): boolean {
  return votersIn(approval?.stages ?? []).length > 0;
}

/** When what now waits was first there to be seen, in milliseconds. Text received earlier was about something else. */
export function shownAt(resource: Action | Clarification): number {
  if (!isAction(resource)) return Date.parse(resource.created_at);
  const shown = resource.timeline.filter(({ event }) => event === 'awaiting_confirmation' || event === 'amended');
  const opened = resource.approval ? openStageOf(resource.approval)?.opened_at : undefined;
  return Math.max(...[opened ?? resource.created_at, ...shown.map(({ at }) => at)].map((at) => Date.parse(at)));
}
