import pMap from 'p-map';
import { databaseUrl, poolSizeOf } from '../config';
import type { Limit } from '../config/actions';
import { allLimits } from '../config/limits';
import { actionFlow } from '../domain/actions/flow';
import { endingOf, limitsQuery, type LimitsQuery, type LimitUsage } from '../domain/actions/limits';
import { withStatus } from '../domain/calls';
import { toNumber } from '../domain/limits/decimal';
import type { Charge, Ending, Line } from '../domain/limits/ledger';
import { resourceId } from '../domain/shared/ids';
import { parse } from '../domain/shared/shape';
import { codecOf, Database } from '../store';
import { Ledger } from '../store/ledger';
import { budgetOwner, hash } from '../temporal/hash';
import { readNow } from '../temporal/reading';
import type { ClientContext } from './context';

const READS_AT_ONCE = 4;
/** How many of a budget's open actions are looked at before its total is given. */
const FRESH_LINES = 20;

const ledgers = new WeakMap<ClientContext, Ledger>();

export function ledgerOf(context: ClientContext): Ledger {
  const known = ledgers.get(context);
  if (known) return known;
  const { config, temporal } = context;
  const options = { deferFlush: true, poolSize: poolSizeOf(config) };
  const ledger = new Ledger(new Database(databaseUrl(config), () => codecOf(temporal), options));
  ledgers.set(context, ledger);
  context.onClose(() => ledger.close());
  return ledger;
}

/** The budget that `limit` gives to this customer in this session. Undefined if it needs one that is missing. */
export function budgetOf(
  { taskQueue }: ClientContext,
  { name, per, windowS }: Limit,
  whose: Partial<Record<NonNullable<Limit['per']>, string>>,
): Omit<Charge, 'amount'> | undefined {
  const id = per && whose[per];
  if (per && id === undefined) return undefined;
  const owner = per && id !== undefined ? budgetOwner(per, id) : null;
  return { budget: hash(taskQueue, name, owner), owner, windowS };
}

async function endingByHistory({ temporal, journal }: ClientContext, line: Line): Promise<Ending | undefined> {
  const { workflow_id: workflowId, run_id: runId } = line;
  const reading = await readNow(temporal, actionFlow, { workflowId, runId });
  if (reading) return endingOf(reading.resource);
  // Temporal may have forgotten only the first run of an action that was reset.
  const latest = await readNow(temporal, actionFlow, { workflowId });
  if (latest?.start.firstRunId === runId) return endingOf(latest.resource);
  const id = resourceId(actionFlow, workflowId, runId);
  const row = await journal?.storage.query((db) =>
    db.selectFrom('parley_journal_resources').select('status').where('id', '=', id).executeTakeFirst(),
  );
  // Nobody can settle it any more, so it is taken to have happened.
  return (row && !latest && endingOf(row as Parameters<typeof endingOf>[0])) || 'spent';
}

/** Closes those of `lines` whose actions have ended without saying so, as after a Terminate. */
export async function settleByHistory(context: ClientContext, lines: Line[]): Promise<void> {
  const ledger = ledgerOf(context);
  const byRun = new Map(lines.map((line) => [line.run_id, line]));
  const settle = async ([runId, line]: [string, Line]): Promise<void> => {
    const ending = await endingByHistory(context, line);
    if (!ending) return;
    const charges = (await ledger.heldBy(runId)).map(({ budget, window_ms, amount }) => ({
      budget,
      owner: null,
      windowS: window_ms / 1000,
      amount: toNumber(amount),
    }));
    // Older than any other entry, so each line keeps the amount that it has.
    await ledger.post({ kind: 'statement', runId, workflowId: line.workflow_id, step: -1, charges, ending });
  };
  await pMap(byRun, settle, { concurrency: READS_AT_ONCE, stopOnError: false });
}

/** How much of each limit is taken. */
export class Limits {
  constructor(private readonly context: ClientContext) {}

  /** `GET /v1/limits`: the budgets that everybody shares, and those of the customer and the session that it names. */
  async list(query: LimitsQuery = {}): Promise<{ items: LimitUsage[] }> {
    const { context } = this;
    const { customer_id: customer, session_id: session } = parse(limitsQuery, query);
    const items: LimitUsage[] = [];
    for (const limit of allLimits(context.config)) {
      const budget = budgetOf(context, limit, { customer, session });
      if (!budget) continue;
      const ledger = ledgerOf(context);
      // Whoever has just seen an action end may be ahead of its worker. If this fails, the total is only on the high side.
      await settleByHistory(context, await ledger.heldIn(budget.budget, FRESH_LINES)).catch(() => undefined);
      items.push({ name: limit.name, max: limit.max, used: toNumber(await ledger.used(budget)) });
    }
    return withStatus(200, { items });
  }
}
