import { checkArguments, twinKeyOf } from '../../client/proposals';
import type { Charging } from '../../domain/actions/limits';
import { hash } from '../../temporal/hash';
import type { Resources } from '../../client/resources/resources';
import type { ActionDefinition } from '../../config/actions';
import type { ActionTypes } from '../../domain/actions/state';
import type { HookCall, Previewed, Review } from '../../domain/actions/work';
import { forbidden, invalid, ParleyError } from '../../domain/shared/errors';
import type { JsonObject } from '../../domain/shared/json';
import { oneLine } from '../../domain/shared/text';
import { claimAmended } from './claims';
import { consult, type Consulted } from './consult';
import { hooksOf } from './hooks';
import { applyLimits, type Limited } from './limits';
import { preview } from './preview';

function refusal(message = ''): ParleyError {
  return forbidden(oneLine(message, 1000) || 'This amendment is not allowed.');
}

function valueOf<T>(result: Consulted<T>): T {
  if (result.ok) return result.value;
  if (result.refused) throw refusal(result.message);
  throw new ParleyError({ code: 'unavailable', message: 'The amendment could not be checked. Try again.' });
}

function withinLimits(limited: Limited): Previewed {
  if (limited.outcome === 'ready') return limited.previewed;
  if (limited.outcome === 'failed') throw refusal("The action's limits cannot be applied to these arguments.");
  if (!limited.charged?.unrecorded) throw refusal('This amendment would go over a limit. The action is unchanged.');
  throw new ParleyError({
    code: 'unavailable',
    message: 'Its limits cannot be checked while the database is away. Try again.',
  });
}

/** The paths of the stored values that validating them `again` has changed, and that `amended` sends back as they are. */
function transformedTwice(stored: unknown, again: unknown, amended: unknown, path: string): string[] {
  if (typeof stored !== 'object' || stored === null) return again !== stored && amended === stored ? [path] : [];
  const at = (parent: unknown, key: string): unknown => (parent as Record<string, unknown> | null | undefined)?.[key];
  return Object.entries(stored).flatMap(([key, value]) =>
    transformedTwice(value, at(again, key), at(amended, key), `${path}.${key}`),
  );
}

/**
 * An action stores what its schema gave. If the schema transforms a value, as from dollars to cents, an amendment that
 * sends the stored value back would have it transformed twice.
 */
async function refuseSecondTransform(action: ActionDefinition, stored: JsonObject, amended: JsonObject): Promise<void> {
  const again = await checkArguments(action, stored).catch(() => stored);
  const twice = transformedTwice(stored, again, amended, 'arguments');
  const message = "is the stored value, which the action's schema would transform again. Write it as in a proposal";
  if (twice.length > 0) throw new ParleyError(invalid(twice.map((path) => ({ path, message }))));
}

async function review(
  resources: Resources<ActionTypes>,
  action: ActionDefinition,
  call: HookCall,
  deadline: number,
  amended: JsonObject,
  charging: Charging,
  checkPreview: (previewed: Previewed) => void,
): Promise<Review> {
  const after = await checkArguments(action, amended);
  await refuseSecondTransform(action, call.arguments, amended);
  const keys = await Promise.all([call.arguments, after].map((args) => twinKeyOf(action, call.customer, args)));
  if (hash(keys[0]) !== hash(keys[1])) {
    throw refusal('This amendment would make it a different action. Decline it, and propose another.');
  }
  const outcome = valueOf(
    await consult('reviewAmendment', call, deadline, async (ctx, before) =>
      hooksOf(action).reviewAmendment?.(ctx, before, structuredClone(after)),
    ),
  );
  if (outcome !== 'keep' && outcome !== 'reconfirm') throw refusal();

  const proposal = { ...call, arguments: after, binding: null, confirmedBy: null };
  const previewed = valueOf(await preview(resources.context.config, action, proposal, deadline));
  checkPreview(previewed);
  const claimed = (keys[1] ?? null) === null ? await claimAmended(resources, action, proposal) : undefined;
  const limited = await applyLimits(resources.context, proposal, charging, previewed, deadline);
  return { outcome, arguments: after, ...claimed, ...withinLimits(limited) };
}

/** Validates, reviews and previews new arguments. Whatever goes wrong refuses the amendment, and leaves the action be. */
export function reviewAmendment(...args: Parameters<typeof review>): Promise<Review> {
  return review(...args).catch((error: unknown) => {
    if (!(error instanceof ParleyError)) throw error;
    const { code, message, errors } = error;
    return { outcome: 'refused', refusal: { code, message, errors } };
  });
}
