import { activityInfo, log } from '@temporalio/activity';
import type { ClientContext } from '../../client/context';
import { stillStanding, withGrants } from '../../client/grants';
import { findAction } from '../../config/action-form';
import type { Remember } from '../../config/actions';
import { guardedRule } from '../../config/approvals';
import { withinDeadline } from '../../config/deadline';
import { checkOfGiver, standingAfter } from '../../domain/actions/granting';
import type { Grant } from '../../domain/actions/grants';
import type { GrantedVote, GrantSearch, HookCall, Remembering, Standing } from '../../domain/actions/work';
import { causeOf } from '../../domain/shared/failures';
import { after, timestamp } from '../../domain/shared/time';
import type { StoredGrant } from '../../store/grants';
import { hash } from '../../temporal/hash';
import { describeRun } from '../../temporal/history';
import { wasReset } from '../worker/service';
import { hooksOf } from './hooks';
import { checkPerson } from './people';

/** After this long the database counts as away. A vote's sender waits 3 s for its verdict. */
const DATABASE_MS = 2000;
/** The newest grants that are tried for one action. */
const MAX_TRIED = 100;

/** This worker's rule. For a tool, its `guards` outrank the caller's word. */
export function rememberRule({ config, database }: ClientContext, code: string, callerSays?: boolean): Remember {
  if (!database.configured) return false;
  const action = findAction(config, code);
  return (action ? action.remember : (guardedRule(config, code, 'remember') ?? callerSays)) ?? false;
}

/** Stores the grant of a person who may confirm. Never throws: without it, their vote counts and they are asked again. */
export async function keepGrant(context: ClientContext, call: HookCall, asked: Remembering): Promise<void> {
  // A Reset delivers the confirm again, and must not bring back a grant that has been ended.
  if (wasReset(call.idempotencyKey)) return;
  const { workflowExecution, scheduledTimestampMs } = activityInfo();
  const by = call.confirmedBy ?? '';
  const grant: Grant = {
    id: `grt_${hash(call.idempotencyKey, by, call.arguments)}`,
    by,
    session_id: call.sessionId,
    code: call.code,
    customer_id: call.customer.id,
    action_id: call.actionId,
    created_at: timestamp(asked.at),
    expires_at: timestamp(after(asked.at, asked.forS)),
  };
  try {
    await withinDeadline(Date.now() + DATABASE_MS, async (signal) => {
      const run = workflowExecution && (await describeRun(context.temporal, workflowExecution));
      // Marks have Temporal's time, so an API whose clock is ahead must not lift a grant past a revocation.
      const givenAt = Math.min(asked.at, scheduledTimestampMs);
      const made = { grant, proposedAt: run?.startedAt ?? 0, givenAt, ownPrompt: asked.ownPrompt };
      const [stored] = await stillStanding(context, [made]);
      if (stored && !signal.aborted) await withGrants(context, (rows) => rows.add(stored, call.arguments));
    });
  } catch (error) {
    log.warn('A grant could not be stored, so its giver will be asked again', {
      grant: grant.id,
      cause: causeOf(error),
    });
  }
}

/** For each giver, their newest grant that covers these arguments. */
async function coveringGrants(context: ClientContext, call: HookCall, search: GrantSearch): Promise<StoredGrant[]> {
  const { config } = context;
  const { ownPrompt, callerSays } = search;
  // A worker that lacks the action has neither its rule nor its `authorizeConfirmation`.
  if (!call.caller && !findAction(config, call.code)) return [];
  const rule = rememberRule(context, call.code, callerSays?.remember);
  if (!rule) return [];
  const only = guardedRule(config, call.code, 'remember') === undefined ? callerSays?.covered_by : undefined;
  const filter = { session_id: call.sessionId, customer_id: call.customer.id, code: call.code };
  const found = await withGrants(context, (rows) => rows.find(filter, MAX_TRIED));
  const byGiver = new Map<string, StoredGrant>();
  for (const { grant, ...given } of await stillStanding(context, found)) {
    // Words of a caller's own choosing win no grant over a tool that shows its arguments.
    if (byGiver.has(grant.by) || (given.ownPrompt && !ownPrompt)) continue;
    if (only && !only.includes(grant.action_id)) continue;
    if (rule !== true) {
      const granted = await withGrants(context, (rows) => rows.argumentsOf(grant.id));
      if (!granted || (await rule(granted, structuredClone(call.arguments))) !== true) continue;
    }
    byGiver.set(grant.by, { grant, ...given });
  }
  return [...byGiver.values()];
}

/** The votes that grants cast, in order. Never throws: where anything cannot be checked, the person is asked. */
export async function findGrantedVotes(
  context: ClientContext,
  call: HookCall,
  deadline: number,
  search: GrantSearch,
): Promise<GrantedVote[]> {
  const { config } = context;
  const checkedAt = Date.now();
  const grants = await withinDeadline(checkedAt + DATABASE_MS, () => coveringGrants(context, call, search)).catch(
    (error: unknown) => {
      log.warn('Grants could not be checked, so people are asked', { action: call.actionId, cause: causeOf(error) });
      return [];
    },
  );
  const action = findAction(config, call.code);
  const votes: GrantedVote[] = [];

  async function nextVote(standing: Standing): Promise<GrantedVote | undefined> {
    const stage = standing.staged?.approval.stage ?? 0;
    const cast = votes.map(({ by, stage }) => ({ by, stage, at: timestamp(checkedAt), revision: 1 }));
    for (const { grant, proposedAt, givenAt } of grants) {
      const { id, by, session_id } = grant;
      const check = checkOfGiver(standing, by);
      const asGiver = { ...call, confirmedBy: by, confirmation: null, approvals: [...(call.approvals ?? []), ...cast] };
      const result = check && (await checkPerson(config, action ? hooksOf(action) : {}, asGiver, deadline, check));
      if (result?.outcome === 'allowed')
        return { grant_id: id, by, stage, checkedAt, given: { session_id, proposedAt, givenAt } };
    }
    return undefined;
  }

  for (let standing: Standing | undefined = search.standing; standing;) {
    const vote = await nextVote(standing);
    if (!vote) break;
    votes.push(vote);
    standing = standingAfter(standing, vote.by);
  }
  return votes;
}

/** The ids of the grants behind `votes` that have ended since they were found. Never throws: in doubt, all have. */
export async function endedAmong(context: ClientContext, votes: GrantedVote[]): Promise<string[]> {
  if (votes.length === 0) return [];
  const grants = votes.map(({ grant_id: id, by, given: { session_id, ...times } }) => ({
    grant: { id, by, session_id },
    ...times,
  }));
  const standing = await withinDeadline(Date.now() + DATABASE_MS, () => stillStanding(context, grants)).catch(
    (error: unknown) => void log.warn('Grants could not be checked, so people are asked', { cause: causeOf(error) }),
  );
  return grants.filter((each) => !standing?.includes(each)).map(({ grant }) => grant.id);
}
