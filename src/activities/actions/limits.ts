import { log } from '@temporalio/activity';
import type { ClientContext } from '../../client/context';
import { budgetOf, ledgerOf, settleByHistory } from '../../client/limits';
import { contextOf } from '../../client/parley-client';
import type { ParleyConfig } from '../../config';
import { findAction } from '../../config/action-form';
import type { Limit, Stage } from '../../config/actions';
import { rest, withinDeadline } from '../../config/deadline';
import { allLimits, limitsOf } from '../../config/limits';
import { OVER_LIMIT_MESSAGE, type Charged, type Charging } from '../../domain/actions/limits';
import type { Overage } from '../../domain/actions/resource';
import type { HookCall, Previewed } from '../../domain/actions/work';
import { CUSTOMER } from '../../domain/approvals/names';
import { asksForMore, type StageRule } from '../../domain/approvals/policy';
import { toNumber } from '../../domain/limits/decimal';
import type { Request, Statement } from '../../domain/limits/ledger';
import { causeOf } from '../../domain/shared/failures';
import { callingRun, type Service, type ServiceContext } from '../worker/service';
import { consult } from './consult';
import { checkPolicy } from './preview';
import { amountOf, Recounter } from './recount';

export interface LimitActivities {
  parleyStateCharges: (statement: Statement) => Promise<void>;
  /** A local activity. False if `parleyStateCharges` must do it instead. */
  parleyStateChargesQuickly: (statement: Statement) => Promise<boolean>;
}

/** For how long a request waits for the database, and how far into its activity's grace that may reach. */
const PATIENCE_MS = { most: 5000, pastDeadline: 1500 };
/** A workflow task decides no command while it waits for a local activity. */
const QUICK_MS = 1000;
const LINES_AT_ONCE = 100;
const SWEEP_EVERY_S = 5;

export type Limited =
  | { outcome: 'ready'; previewed: Previewed }
  | { outcome: 'refused' | 'failed'; message?: string; why?: string; charged?: Charged };

/** A limit that the API knew of and this worker lacks. */
export function missingLimit(config: ParleyConfig, code: string, { promised = [] }: Charging): string | undefined {
  return promised.find((name) => !limitsOf(config, code).some((limit) => limit.name === name));
}

async function askForRoom(context: ClientContext, request: Request, limits: readonly Limit[], deadline: number) {
  const giveUpAt = Math.min(Date.now() + PATIENCE_MS.most, deadline + PATIENCE_MS.pastDeadline);
  try {
    const excesses = await withinDeadline(giveUpAt, (signal) => Recounter.of(context).request(request, signal));
    const overages = limits.flatMap(({ name, max }, index): Overage[] => {
      const excess = excesses[index];
      return excess ? [{ name, max, excess: toNumber(excess) }] : [];
    });
    return { overages };
  } catch (error) {
    log.warn('The database did not answer, so an action counts as over its limits', { cause: causeOf(error) });
    if (!request.charges.some(({ refuses }) => refuses)) Recounter.of(context).recordLater(request);
    return { overages: limits.map(({ name, max }): Overage => ({ name, max, excess: null })), unrecorded: true };
  }
}

/**
 * The policy, and then each limit's stages. Limits that name the same people ask them once. So does a limit whose
 * stages the policy has already, if there are too few people for both.
 */
async function withStages(config: ParleyConfig, call: HookCall, policy: readonly Stage[], overs: (readonly Stage[])[]) {
  const check = (stages: readonly Stage[]): Promise<StageRule[]> =>
    checkPolicy(config, findAction(config, call.code) ?? {}, stages, call.customer.id);
  const rules = await Promise.all(overs.map(check));
  const extend = (first: StageRule[]): StageRule[] =>
    rules.reduce((all, over) => (asksForMore(all, over) ? [...all, ...over] : all), first);
  return check([...policy, ...extend([])]).catch(async () => check(extend(await check(policy))));
}

/** Charges the arguments in `call`, and gives `previewed` as the action's limits leave it. */
export async function applyLimits(
  context: ClientContext,
  call: HookCall,
  { step }: Charging,
  previewed: Previewed,
  deadline: number,
): Promise<Limited> {
  const limits = limitsOf(context.config, call.code);
  if (limits.length === 0) return { outcome: 'ready', previewed };

  const asked: Request['charges'] = [];
  for (const limit of limits) {
    const sum = await consult('limit', call, deadline, (_ctx, args) => amountOf(limit, args), []);
    if (!sum.ok) return { outcome: 'failed', why: `The sum of the limit "${limit.name}" failed: ${sum.cause}` };
    const budget = budgetOf(context, limit, { customer: call.customer.id, session: call.sessionId });
    if (!budget) return { outcome: 'failed', why: `The limit "${limit.name}" needs a ${limit.per}` };
    asked.push({ ...budget, amount: sum.value, max: limit.max, refuses: limit.over === 'refuse' });
  }
  const { workflowId } = callingRun();
  const request: Request = { kind: 'request', runId: call.idempotencyKey, workflowId, step, charges: asked };
  const charges = asked.map(({ max: _max, refuses: _refuses, ...charge }) => charge);
  const charged: Charged = { charges, ...(await askForRoom(context, request, limits, deadline)) };

  const overs = limits
    .filter(({ name }) => charged.overages.some((each) => each.name === name))
    .map(({ over }) => over);
  if (overs.length === 0) return { outcome: 'ready', previewed: { ...previewed, charged } };
  const stages = overs.filter((over) => over !== 'refuse');
  if (stages.length < overs.length) {
    // A refusal charges nothing. But a request that got no answer may yet be recorded.
    const left = { ...charged, charges: charged.unrecorded ? charges : [] };
    return { outcome: 'refused', message: OVER_LIMIT_MESSAGE, charged: left };
  }
  try {
    const policy = await withStages(context.config, call, previewed.policy ?? [{ by: CUSTOMER }], stages);
    return { outcome: 'ready', previewed: { ...previewed, policy, charged } };
  } catch (error) {
    return { outcome: 'failed', why: `The stages of its limits cannot be met: ${causeOf(error)}`, charged };
  }
}

/** Finds the actions that ended without a word to the ledger, and deletes what no window holds. */
async function sweep(context: ClientContext, signal: AbortSignal): Promise<void> {
  const ledger = ledgerOf(context);
  await Recounter.of(context).keepWhole();
  for (let hasMore = true; hasMore && !signal.aborted;) {
    const due = await ledger.takeDue(LINES_AT_ONCE);
    hasMore = (await ledger.prune()) || due.length === LINES_AT_ONCE;
    await settleByHistory(context, due);
  }
}

export function limitService({ config, parley }: ServiceContext): Service {
  const stopping = new AbortController();
  const { signal } = stopping;
  let sweeping: Promise<void> | undefined;
  const post = async (statement: Statement): Promise<void> =>
    void (await ledgerOf(contextOf(parley())).post(statement));

  async function keepSweeping(context: ClientContext): Promise<void> {
    // The first action should not wait for this. If it fails, a sweep does it again, and says why.
    void Recounter.of(context)
      .keepWhole()
      .catch(() => undefined);
    while (await rest((config.journalSweepS ?? SWEEP_EVERY_S) * 1000, signal, { ref: false })) {
      await sweep(context, signal).catch((error: unknown) => {
        if (!signal.aborted) context.log?.warn("Could not check the limits' open charges", { cause: causeOf(error) });
      });
    }
  }

  const activities: LimitActivities = {
    parleyStateCharges: post,
    parleyStateChargesQuickly: (statement) =>
      withinDeadline(Date.now() + QUICK_MS, () => post(statement).then(() => true)).catch(() => false),
  };
  return {
    activities,
    async start(worker) {
      if (allLimits(config).length > 0) sweeping = keepSweeping(contextOf(worker.parley));
    },
    async stop() {
      stopping.abort();
      await sweeping;
    },
  };
}
