import type { ActionDefinition } from '../config/actions';
import { isInDoubt, isUnbegun, reportedAt, tookEffect, type Action, type Repeat } from '../domain/actions/resource';
import type { ActionTypes } from '../domain/actions/state';
import type { Claim, Effect } from '../domain/shared/claims';
import { ParleyError } from '../domain/shared/errors';
import { after, DAY_S } from '../domain/shared/time';
import { claimIdOf } from './proposals';
import { contestClaim, runsOfOwners, type Claimant, type Predecessor } from './resources/claims';
import { hash } from '../temporal/hash';
import type { Reading } from '../temporal/reading';
import type { Resources } from './resources/resources';

/*
 * Twins share one claim. Each taking of it notes the last twin that took effect: its predecessor, or else the one that
 * its predecessor had noted. So a repeat is found with no database, however many twins were declined in between.
 */

export interface TwinClaimant extends Omit<Claimant, 'input'> {
  customerId: string;
  input?: (repeats: Repeat | null) => Claim['input'];
}

export type TwinClaim = { kind: 'taken'; repeats: Repeat | null } | { kind: 'held'; by: Action };

export function isOpen({ resource }: Reading<ActionTypes>): boolean {
  return isUnbegun(resource) || isInDoubt(resource) || resource.status === 'retryable_failed';
}

function effectOf(action: Action | undefined): Effect | undefined {
  if (!action || !tookEffect(action)) return undefined;
  const at = action.timeline.at(-1)?.at ?? action.created_at;
  return { id: action.id, at, customer: hash(action.customer.id) };
}

/** A claim of 0.2.0 or earlier notes nothing, so every action that has held it is read. */
async function findEffect(resources: Resources<ActionTypes>, claimId: string): Promise<Effect | null> {
  let last: Effect | null = null;
  for (const run of await runsOfOwners(resources.context, claimId)) {
    const effect = effectOf((await resources.find(run))?.resource);
    if (effect && effect.at > (last?.at ?? '')) last = effect;
  }
  return last;
}

async function lastEffect(
  resources: Resources<ActionTypes>,
  claimId: string,
  { claim, owner }: Predecessor<ActionTypes>,
): Promise<Effect | null> {
  // An action keeps the claim of each amendment, although only its last arguments were carried out.
  const amendedAgain = claim.amended && owner && claimIdOf(resources, owner.resource, undefined) !== claimId;
  const own = amendedAgain ? undefined : effectOf(owner?.resource);
  return own ?? (claim.effect === undefined ? findEffect(resources, claimId) : claim.effect);
}

/** Takes the claim that an action shares with its twins, and says which of them it repeats. Safe to call again. */
export async function claimAmongTwins(
  resources: Resources<ActionTypes>,
  { repeatWindowS = DAY_S }: Pick<ActionDefinition, 'repeatWindowS'>,
  claimId: string,
  { customerId, input, ...claimant }: TwinClaimant,
): Promise<TwinClaim> {
  const now = Date.now();
  const repeatOf = (effect: Effect | null): Repeat | null => {
    if (!effect || repeatWindowS === 0 || now > after(Date.parse(effect.at), repeatWindowS)) return null;
    return { id: effect.id, at: effect.at, ...(effect.customer !== hash(customerId) && { other_customer: true }) };
  };
  const result = await contestClaim(resources, claimId, claimant, isOpen, async (predecessor) => {
    const effect = predecessor ? await lastEffect(resources, claimId, predecessor) : null;
    return { effect, input: input?.(repeatOf(effect)) };
  });
  if (result.kind === 'held' && reportedAt(result.by) !== undefined) {
    // To join it would pass off that call's result as this one's.
    const message = 'The same action has just been begun, and no worker has recorded its outcome yet. Send this again.';
    throw new ParleyError({ code: 'unavailable', message });
  }
  if (result.kind === 'held') return { kind: 'held', by: result.by.resource };
  return { kind: 'taken', repeats: repeatOf(await lastEffect(resources, claimId, { claim: result.claim })) };
}
