import { whyNotRemembered } from '../domain/actions/granting';
import { whyStaleRevision } from '../domain/actions/requests';
import { approversOf, endsWait, type Action } from '../domain/actions/resource';
import type { ActionTypes, VoteBody } from '../domain/actions/state';
import { whyDecided } from '../domain/actions/waiting';
import { LARGE_BYTES } from '../domain/actions/work';
import { ParleyError, type Refusal } from '../domain/shared/errors';
import { jsonBytes } from '../domain/shared/text';
import { namesCovering } from '../config/groups';
import type { BaseContext } from '../temporal/context';
import type { CallOptions } from '../domain/calls';
import { commandId } from './resources/commands';
import { isNotFound, throughGroups, type Resources, type Sent } from './resources/resources';
import { waitsFor } from './replies/offers';

type VoteName = 'confirm' | 'decline' | 'reply';
export type Stamp = { id?: string; at: number };

/** The revision never falls, so a vote on an earlier one can be refused with no worker. */
function whyOvertaken(action: Action, body: VoteBody): Refusal | undefined {
  const { revision = Infinity } = body;
  const isOld = revision < (action.approval?.revision ?? 1);
  return whyDecided(action) ?? (isOld ? whyStaleRevision(action, 'confirm', revision) : whyNotRemembered(action, body));
}

const VOTE = {
  // Those whom it waits for get a higher backlog limit, so that a flood of denied votes cannot lock them out.
  ends: (action: Action, { by }: { by: string }, context: BaseContext) =>
    by === action.customer.id || waitsFor(context, action, by),
  // An authorization hook is called with the whole proposal, which is stored unless it is large.
  weight: (action: Action): number => Math.min(jsonBytes([action.arguments, action.metadata]), LARGE_BYTES),
  objection: whyOvertaken,
  // Other people may take days, so a vote that leaves the action waiting for them is answered at once. So is
  // one that a pause holds.
  awaits: (action: Action): boolean =>
    action.status === 'awaiting_confirmation' || action.paused === true || endsWait(action),
};

/** Sends people's votes to actions. */
export class Votes {
  constructor(private readonly resources: Resources<ActionTypes>) {}

  /** Somebody whom only a later stage or an escalation names cannot read the action yet, but is told why it is too early. */
  async asVoter<Result>(
    id: string,
    options: CallOptions,
    call: (options: CallOptions) => Promise<Result>,
  ): Promise<Result> {
    const subject = options.scope?.subject;
    try {
      return await throughGroups(this.resources, id, options, call);
    } catch (error) {
      if (!isNotFound(error) || subject === undefined) throw error;
      const { approval, status } = await this.resources.get(id);
      const stages = status === 'awaiting_confirmation' ? (approval?.stages ?? []) : [];
      const named = stages.flatMap(({ by, escalates_to }) => [...by, ...escalates_to]);
      if ((await namesCovering(this.resources.context.config, subject, named)).length === 0) throw error;
      throw new ParleyError({ code: 'not_authorized', message: 'This action does not wait for this person yet.' });
    }
  }

  cast(id: string, name: 'confirm' | 'decline', body: VoteBody, options: CallOptions): Promise<Action> {
    const stamp = { at: Date.now() };
    return this.asVoter(id, options, async (scoped) => (await this.send(id, name, body, scoped, stamp)).resource);
  }

  send(id: string, name: VoteName, body: VoteBody, options: CallOptions, stamp: Stamp): Promise<Sent<Action>> {
    return this.resources.watch(id, options, async ({ resource }) => {
      // A vote that an amendment has cleared has the same id when it is sent again, and must not pass for a repeat.
      const wasCleared =
        (body.revision ?? 1) < (resource.approval?.revision ?? 1) && !approversOf(resource).includes(body.by);
      const stale = name === 'confirm' && wasCleared && whyStaleRevision(resource, name, body.revision);
      if (stale) throw new ParleyError(whyDecided(resource) ?? stale, { resource });
      const salt = name === 'reply' && wasCleared ? `_${resource.approval?.revision}` : '';
      const { at, id: ownId = commandId(name, body, false, undefined) + salt } = stamp;
      return this.resources.send(id, name, body, options, { ...VOTE, stamp: { id: ownId, at } });
    });
  }
}
