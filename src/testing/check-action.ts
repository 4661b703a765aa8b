import { randomUUID } from 'node:crypto';
import type { Hooks } from '../activities/actions/hooks';
import { toFinding, toOutcome, toStored, toPrompt } from '../activities/actions/results';
import { formOf } from '../config/action-form';
import type { ActionContext, ActionDefinition } from '../config/actions';
import { compileInput } from '../config/arguments';
import { MAX_ARGUMENT_BYTES, MAX_METADATA_BYTES } from '../domain/actions/bodies';
import type { Customer } from '../domain/actions/resource';
import type { Finding } from '../domain/actions/work';
import { invalid, ParleyError } from '../domain/shared/errors';
import { causeOf } from '../domain/shared/failures';
import type { JsonObject } from '../domain/shared/json';
import { load } from './load';

const DEFAULT_TIMEOUT_MS = 30_000;

/** A whole `ctx` to call a hook with: the first attempt of a new action, which its customer has confirmed. */
export function actionContext(overrides: Partial<ActionContext> = {}): ActionContext {
  const id = randomUUID().replaceAll('-', '');
  const { customer = { id: 'cus_1' }, confirmedBy = customer.id } = overrides;
  const vote = { by: confirmedBy ?? '', at: new Date().toISOString(), stage: 0, revision: 1 };
  const defaults = {
    actionId: `act_${id}`,
    idempotencyKey: `key_${id}`,
    sessionId: 'test-session',
    customer,
    metadata: null,
    binding: null,
    confirmedBy,
    confirmation: null,
    approvals: confirmedBy === null ? [] : [vote],
    attempt: 1,
    deadline: new Date(Date.now() + DEFAULT_TIMEOUT_MS),
    signal: new AbortController().signal,
  };
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) };
}

/** What `checkAction` proposes, and how it sees the effects. */
export interface CheckActionOptions {
  /** What an agent would propose. The action must be able to succeed with it, once. */
  arguments: Record<string, unknown>;
  /** Default `{ id: 'cus_1' }`. */
  customer?: Customer;
  /** How many effects there have been so far, such as the number of rows in a ledger. It need not start at 0. */
  countEffects: () => number | Promise<number>;
}

/** One thing that an action got wrong. */
export interface ActionFault {
  case: 'preview' | 'lost reply' | 'old attempt' | 'repeated attempt' | 'reconcile';
  message: string;
}

/** What `checkAction` rejects with. */
export class ActionCheckError extends Error {
  override readonly name = 'ActionCheckError';

  constructor(
    code: string,
    readonly faults: ActionFault[],
  ) {
    super(
      `The action "${code}" failed its check.${faults.map((fault) => `\n- ${fault.case}: ${fault.message}`).join('')}`,
    );
  }
}

const DEDUPE = 'Have execute do nothing new for a ctx.idempotencyKey that has already taken effect.';

/** Takes one action through every case, under one idempotency key, and collects its faults. */
class Trial {
  readonly faults: ActionFault[] = [];
  private ctx: ActionContext;

  constructor(
    private readonly hooks: Hooks,
    private readonly args: JsonObject,
    private readonly options: CheckActionOptions,
  ) {
    this.ctx = actionContext({ customer: options.customer });
  }

  async run(oldDeadline: Date): Promise<void> {
    if ((await this.effectsOf(() => this.prepare())) !== 0) {
      return this.fail('preview', 'it took effect before anybody had confirmed. Only execute may change anything.');
    }

    // The first attempt is still on its way when reconcile is asked about it.
    const before = await this.reconcile(1, { mayComplete: true });
    // Once reconcile has looked, a host may have fenced that attempt. Parley's next one has the next number.
    const attempt = before ? 2 : 1;

    if (!before?.completed && !(await this.executeOnce(attempt))) return;
    const said = (await this.reconcile(attempt))?.outcome;
    if (said === 'not_applied' || said === 'refused') {
      this.fail('lost reply', `reconcile said "${said}" of an attempt that had taken effect.`);
    }

    const replaced =
      before?.completed || before?.outcome === 'refused' || (before?.outcome === 'not_applied' && before.safeToRetry);
    if (replaced && (await this.takesEffect(1, { deadline: oldDeadline }))) {
      const advice =
        'Say safeToRetry, or complete an attempt in reconcile, only if the old attempt is fenced, or execute dedupes on ctx.idempotencyKey.';
      this.fail('old attempt', `it took effect twice when attempt 1 landed late. ${advice}`);
    }
    if ((await this.takesEffect(attempt)) || (await this.takesEffect(attempt + 1))) {
      this.fail('repeated attempt', `it took effect twice under one idempotency key. ${DEDUPE}`);
    }
  }

  private fail(name: ActionFault['case'], message: string): void {
    this.faults.push({ case: name, message });
  }

  private call(attempt: number, overrides?: Partial<ActionContext>): [ActionContext, JsonObject] {
    const { deadline: _deadline, ...ctx } = this.ctx;
    return [actionContext({ ...ctx, attempt, ...overrides }), JSON.parse(JSON.stringify(this.args)) as JsonObject];
  }

  private async effectsOf(work: () => Promise<unknown>): Promise<number> {
    const before = await this.options.countEffects();
    if (!Number.isInteger(before)) throw new TypeError(`countEffects must give a whole number, not ${String(before)}.`);
    await work();
    return (await this.options.countEffects()) - before;
  }

  private async prepare(): Promise<void> {
    const unconfirmed = actionContext({ confirmedBy: null, customer: this.ctx.customer });
    const { actionId, idempotencyKey } = this.ctx;
    const call = (): [ActionContext, JsonObject] =>
      this.call(0, { ...unconfirmed, actionId, idempotencyKey, attempt: 0 });
    toPrompt(await this.hooks.preview(...call()));
    const binding = toStored(await this.hooks.bindConfirmation?.(...call()), 'binding', MAX_METADATA_BYTES);
    this.ctx = { ...this.ctx, binding };
  }

  /** Undefined if the action has no `reconcile`. Before any effect, it may complete the attempt, if it says so. */
  private async reconcile(
    attempt: number,
    { mayComplete = false } = {},
  ): Promise<(Finding & { completed: boolean }) | undefined> {
    if (!this.hooks.reconcile) return undefined;
    let finding = { outcome: 'unknown' } as Finding;
    let effects = 0;
    try {
      effects = await this.effectsOf(
        async () => (finding = toFinding(await this.hooks.reconcile?.(...this.call(attempt)))),
      );
    } catch (error) {
      this.fail('reconcile', `it threw (${causeOf(error)}), so a lost reply would stay unknown.`);
    }
    const claimsIt = mayComplete && (finding.outcome === 'applied' || finding.outcome === 'pending');
    const completed = claimsIt && effects === 1;
    if (claimsIt && effects === 0)
      this.fail('reconcile', `it said "${finding.outcome}" before anything had taken effect.`);
    else if (effects !== 0 && !completed) {
      this.fail('reconcile', 'it took effect itself. It may only look, fence, or complete the attempt and say so.');
    }
    return { ...finding, completed };
  }

  /** Makes the attempt whose reply is lost. False unless it succeeded with one effect. */
  private async executeOnce(attempt: number): Promise<boolean> {
    let failure: string | undefined;
    const effects = await this.effectsOf(async () => {
      try {
        const { outcome, message } = toOutcome(await this.hooks.execute(...this.call(attempt)));
        if (outcome !== 'succeeded' && outcome !== 'pending') failure = `${outcome}: ${message}`;
      } catch (error) {
        failure = causeOf(error);
      }
    });
    if (failure !== undefined) this.fail('lost reply', `attempt ${attempt} had to succeed, but did not (${failure}).`);
    else if (effects !== 1)
      this.fail('lost reply', `one attempt that succeeded moved countEffects by ${effects}, not by 1.`);
    return failure === undefined && effects === 1;
  }

  /** An attempt that must change nothing is free to refuse or throw. */
  private async takesEffect(attempt: number, overrides?: Partial<ActionContext>): Promise<boolean> {
    const execute = async (): Promise<unknown> => this.hooks.execute(...this.call(attempt, overrides));
    return (await this.effectsOf(() => execute().catch(() => undefined))) !== 0;
  }
}

/**
 * The deadline of an attempt that arrives late. A call to a URL host times out at the deadline, so for such a host the
 * date lies in the future, and only its JSON form, which the host reads, lies in the past.
 */
function passedDeadline(overHttp: boolean): Date {
  const passed = new Date(Date.now() - 60_000);
  return overHttp ? Object.assign(actionContext().deadline, { toJSON: () => passed.toJSON() }) : passed;
}

/**
 * Drives an action's hooks through a lost reply, an old attempt that lands after `safeToRetry`, and a repeated attempt.
 * It rejects with each case that took effect twice, or that `reconcile` got wrong. It needs no server.
 *
 * @example
 * await checkAction(refund, { arguments: { order_id: 'A-1001' }, countEffects: () => ledger.length });
 */
export async function checkAction<Args>(action: ActionDefinition<Args>, options: CheckActionOptions): Promise<void> {
  const form = formOf(action as ActionDefinition);
  if ('workflow' in action && action.workflow)
    throw new TypeError(
      `"${action.code}" is a workflow, which Parley starts only once. Test it with Temporal's own tools.`,
    );
  const checked = await compileInput(action.input).check(options.arguments as JsonObject);
  if (!checked.ok) throw new ParleyError(invalid(checked.issues));
  const args = toStored(checked.value, 'arguments', MAX_ARGUMENT_BYTES) as JsonObject;

  const hooks = form.runs === 'url' ? load('activities/actions/hooks').hooksOf(form.action) : (form.action as Hooks);
  const trial = new Trial(hooks, args, options);
  await trial.run(passedDeadline(form.runs === 'url'));
  if (trial.faults.length > 0) throw new ActionCheckError(action.code, trial.faults);
}
