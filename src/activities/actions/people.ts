import { activityInfo, ApplicationFailure, log } from '@temporalio/activity';
import { membersIn, namesCovering } from '../../config/groups';
import type { ParleyConfig } from '../../config';
import type { Authorization, HookCall, PersonCheck } from '../../domain/actions/work';
import { groupName } from '../../domain/approvals/names';
import { isNeededLater, type RemainingStages } from '../../domain/approvals/policy';
import { causeOf } from '../../domain/shared/failures';
import { lookUp } from '../../domain/shared/json';
import { consult } from './consult';
import type { Hooks } from './hooks';

/* Asks the host whether a person may decide. */

const HOOK_IS_GONE =
  'This action began with an authorization check that is no longer deployed. It can be declined, and proposed again.';

const NEEDED_LATER =
  'Each person counts once, and a later stage cannot be met without this one. Somebody else must confirm this stage.';

/** After this long, a refusal may come too late for the caller, who is told 202 after 3 s. */
const CALLER_WAITS_MS = 2000;
/** A question's other commands wait while a response is being checked. */
const RETRY_FOR_MS = 120_000;

async function checkMembership(
  config: ParleyConfig,
  subject: string,
  groups: string[],
): Promise<Authorization['outcome']> {
  try {
    return (await namesCovering(config, subject, groups.map(groupName))).length > 0 ? 'allowed' : 'denied';
  } catch (error) {
    log.warn('A group could not be looked up', { groups, cause: causeOf(error) });
    return 'failed';
  }
}

/** During a deploy, a worker may lack a group that the newer ones have. */
export function missingGroup(config: ParleyConfig, groups: string[]): string | undefined {
  return groups.find((group) => !lookUp(config.groups, group));
}

/** Checks who responds to a question. A failure that its sender would not hear of is thrown, so that Temporal retries. */
export async function checkResponder(
  config: ParleyConfig,
  subject: string,
  groups: string[],
  receivedAt: number,
): Promise<Authorization['outcome']> {
  const outcome = await checkMembership(config, subject, groups);
  const mayRetry = outcome === 'failed' && Date.now() < activityInfo().scheduledTimestampMs + RETRY_FOR_MS;
  if (mayRetry && (Date.now() > receivedAt + CALLER_WAITS_MS || missingGroup(config, groups))) {
    throw ApplicationFailure.retryable('A group could not be looked up');
  }
  return outcome;
}

/** A later stage's group that cannot be looked up holds up no vote in this one. */
async function mustSaveVote(config: ParleyConfig, call: HookCall, remaining: RemainingStages): Promise<boolean> {
  const members = await membersIn(config, remaining.stages).catch(() => undefined);
  return members !== undefined && isNeededLater(remaining, call.confirmedBy ?? '', call.customer.id, members);
}

export async function checkPerson(
  config: ParleyConfig,
  hooks: Partial<Hooks>,
  call: HookCall,
  deadline: number,
  { decision, groups, allowedWithoutHook, expectsHook, remaining }: PersonCheck,
): Promise<Authorization> {
  const membership = groups.length > 0 ? await checkMembership(config, call.confirmedBy ?? '', groups) : 'allowed';
  if (membership !== 'allowed') return { outcome: membership };
  if (remaining && (await mustSaveVote(config, call, remaining))) return { outcome: 'denied', message: NEEDED_LATER };

  if (!hooks.authorizeConfirmation) {
    // The hook may be what keeps this person from confirming, and this worker may be the one that is out of date.
    if (!expectsHook || decision === 'decline') return { outcome: allowedWithoutHook ? 'allowed' : 'denied' };
    log.warn('This worker has no authorizeConfirmation for an action that began with one', { action: call.actionId });
    return { outcome: 'failed', message: HOOK_IS_GONE };
  }
  const result = await consult('authorization', call, deadline, async (ctx, args) =>
    hooks.authorizeConfirmation?.(ctx, args),
  );
  if (result.ok) return { outcome: result.value === true ? 'allowed' : 'denied' };
  return result.refused
    ? { outcome: 'denied', message: result.message, cause: result.cause }
    : { outcome: 'failed', cause: result.cause };
}
