import { after, DAY_S } from '../shared/time';
import { exceeds, minus, plus, ZERO, type Decimal } from './decimal';

/*
 * A budget is one limit for one customer, one session or everybody. An action has a line in each of its budgets:
 *
 * - `held`: the action is open, or its outcome is unknown. It counts, however old it is.
 * - `spent`: it took effect. It counts for one window from then, so waiting for approval never outlasts a charge.
 * - `returned`: it provably had no effect. The line stays a while, so that a late message cannot charge it again.
 *
 * A spent line notes all that its budget had spent before it. What a window holds is thus one subtraction, from the
 * oldest line in it, however many lines there are.
 */

/** What an action counts for in one budget. It is stored in histories. */
export interface Charge {
  budget: string;
  /** Stands for the customer or the session whose budget this is. */
  owner: string | null;
  windowS: number;
  amount: number;
}

export type Ending = 'spent' | 'returned';

interface Addressed {
  /** The action's first run, which is the same after a Reset. */
  runId: string;
  workflowId: string;
  /** Rises with each entry for an action. Entries may come twice and in any order, and an older one changes nothing. */
  step: number;
}

/**
 * Asks for room. The action may never get the answer, so this only ever raises a line. If a charge that `refuses` is
 * over, no line changes.
 */
export interface Request extends Addressed {
  kind: 'request';
  charges: (Charge & { max: number; refuses: boolean })[];
}

/** Says what an action's history has: the charges for its present arguments, and how it ended. */
export interface Statement extends Addressed {
  kind: 'statement';
  charges: Charge[];
  ending?: Ending;
  /** It follows a restore, so it also raises a line that has a later step. */
  isRecount?: true;
}

export type Entry = Request | Statement;

export interface Budget {
  budget: string;
  owner: string | null;
  /** The sum of its held lines. */
  held: Decimal;
  /** All that it has ever spent. */
  spent: Decimal;
  /** That of its latest spent line. */
  spent_at: number;
  /** When it may be deleted, if it has no line left. */
  due_at: number;
}

export interface Line {
  run_id: string;
  budget: string;
  workflow_id: string;
  state: 'held' | Ending;
  amount: Decimal;
  /** The most that was found within the limit and has been held ever since. */
  cleared: Decimal | null;
  step: number;
  window_ms: number;
  /** In microseconds, and later for each line of a budget. Null while it is held, and 0 if it was returned. */
  spent_at: number | null;
  spent_before: Decimal | null;
  charged_at: number;
  /** While it is held, when to look at the action's history. Afterwards, when to delete it. */
  due_at: number;
}

/** Most actions have ended by then, and have said so themselves. */
const FIRST_LOOK_S = 10;

export const lineKey = (runId: string, budget: string): string => `${runId} ${budget}`;
export const windowKey = ({ budget, windowS }: Pick<Charge, 'budget' | 'windowS'>): string => `${budget} ${windowS}`;

/** A line is in the window if its `spent_at` is later than this. */
export const windowStart = (now: number, windowS: number): number => Math.round((now - windowS * 1000) * 1000);

export function emptyBudget({ budget, owner }: Charge): Budget {
  return { budget, owner, held: ZERO, spent: ZERO, spent_at: 0, due_at: 0 };
}

export function usedOf({ held, spent }: Pick<Budget, 'held' | 'spent'>, spentBeforeWindow: Decimal): Decimal {
  return plus(held, minus(spent, spentBeforeWindow));
}

/** The part of the ledger that some entries touch, while nobody else can change it. */
export class Page {
  readonly changed = new Set<Line>();

  constructor(
    private readonly now: number,
    readonly budgets: ReadonlyMap<string, Budget>,
    /** By `lineKey`. */
    private readonly lines: Map<string, Line>,
    /** By `windowKey`, for each charge of a request: what its budget had spent when the window began. */
    private readonly spentBefore: ReadonlyMap<string, Decimal>,
  ) {}

  /** For a request, gives by how much each charge is over its limit, or null where it is within. */
  post(entry: Entry): (Decimal | null)[] {
    if (entry.kind === 'request') return this.request(entry);
    for (const charge of entry.charges) this.state(entry, charge);
    return [];
  }

  private request(request: Request): (Decimal | null)[] {
    const excesses = request.charges.map((charge) => this.excessOf(request, charge));
    if (request.charges.some(({ refuses }, index) => refuses && excesses[index] !== null)) return excesses;
    for (const [index, charge] of request.charges.entries()) {
      const line = this.heldLine(request, charge);
      if (!line || line.step > request.step) continue;
      const amount = String(charge.amount);
      this.hold(line, exceeds(amount, line.amount) ? amount : line.amount, request.step);
      if (excesses[index] === null && (line.cleared === null || exceeds(amount, line.cleared))) line.cleared = amount;
    }
    return excesses;
  }

  private excessOf({ runId }: Request, charge: Request['charges'][number]): Decimal | null {
    const amount = String(charge.amount);
    const line = this.lines.get(lineKey(runId, charge.budget));
    // Whatever has been charged since has taken this line into account.
    if (line?.cleared && !exceeds(amount, line.cleared)) return null;
    const used = usedOf(this.budgetOf(charge), this.spentBefore.get(windowKey(charge)) ?? ZERO);
    const total = plus(line?.state === 'held' ? minus(used, line.amount) : used, amount);
    return exceeds(total, String(charge.max)) ? minus(total, String(charge.max)) : null;
  }

  private state(statement: Statement, charge: Charge): void {
    const { runId, step, ending } = statement;
    const held = this.heldLine(statement, charge);
    const amount = String(charge.amount);
    if (held && (held.step <= step || (statement.isRecount && exceeds(amount, held.amount)))) {
      this.hold(held, amount, Math.max(step, held.step));
      if (held.cleared && exceeds(held.cleared, amount)) held.cleared = amount;
    }
    const line = this.lines.get(lineKey(runId, charge.budget));
    // After a Reset, an operator may say that an action whose charge was returned has happened after all.
    if (line && ending && line.state !== 'spent' && line.state !== ending) this.close(line, ending);
  }

  private hold(line: Line, amount: Decimal, step: number): void {
    const budget = this.budgetOf(line);
    budget.held = plus(minus(budget.held, line.amount), amount);
    this.changed.add(Object.assign(line, { amount, step }));
  }

  private close(line: Line, state: Ending): void {
    const budget = this.budgetOf(line);
    if (line.state === 'held') budget.held = minus(budget.held, line.amount);
    const due_at = after(this.now + line.window_ms, DAY_S);
    budget.due_at = Math.max(budget.due_at, due_at);
    this.changed.add(Object.assign(line, { state, due_at, spent_at: 0 }));
    if (state === 'returned') return;
    line.spent_at = budget.spent_at = Math.max(this.now * 1000, budget.spent_at + 1);
    line.spent_before = budget.spent;
    budget.spent = plus(budget.spent, line.amount);
  }

  /** Opens the action's line if it has none. Undefined if it has been closed. */
  private heldLine({ runId, workflowId, step }: Entry, { budget, windowS }: Charge): Line | undefined {
    const key = lineKey(runId, budget);
    const line: Line = this.lines.get(key) ?? {
      run_id: runId,
      budget,
      workflow_id: workflowId,
      state: 'held',
      amount: ZERO,
      cleared: null,
      step,
      window_ms: Math.ceil(windowS * 1000),
      spent_at: null,
      spent_before: null,
      charged_at: this.now,
      due_at: after(this.now, FIRST_LOOK_S),
    };
    this.lines.set(key, line);
    return line.state === 'held' ? line : undefined;
  }

  private budgetOf({ budget }: { budget: string }): Budget {
    return this.budgets.get(budget) as Budget;
  }
}
