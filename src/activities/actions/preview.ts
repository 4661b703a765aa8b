import { type ParleyConfig } from '../../config';
import type { ActionContext, ActionDefinition } from '../../config/actions';
import { guardedRule } from '../../config/approvals';
import { withinDeadline } from '../../config/deadline';
import { membersIn } from '../../config/groups';
import { MAX_METADATA_BYTES } from '../../domain/actions/bodies';
import { promptFor } from '../../domain/actions/shown';
import { DEFAULT_SETTINGS } from '../../domain/actions/state';
import { type HookCall, type Preparation, type Previewed } from '../../domain/actions/work';
import { firstUnmeetableStage, fromWireStages, readPolicy, type StageRule } from '../../domain/approvals/policy';
import { invalid } from '../../domain/shared/errors';
import type { JsonObject } from '../../domain/shared/json';
import { consult, type Consulted } from './consult';
import { hooksOf } from './hooks';
import { toPrompt, toStored } from './results';

/** Throws unless `given` is a policy that enough people could meet, so that a faulty one fails the action. */
export async function checkPolicy(
  config: ParleyConfig,
  { confirmTtlS = DEFAULT_SETTINGS.confirmTtlS }: Pick<ActionDefinition, 'confirmTtlS'>,
  given: unknown,
  customerId: string,
): Promise<StageRule[]> {
  const policy = readPolicy(given, confirmTtlS);
  if (!policy.ok) throw new TypeError(invalid(policy.issues).message);
  const stage = firstUnmeetableStage(policy.value, customerId, await membersIn(config, policy.value));
  if (stage >= 0) throw new RangeError(`approval.${stage} could be met by too few people, as each counts only once`);
  return policy.value;
}

/** Runs `preview`, `bindConfirmation` and `approval` on the arguments in `call`. */
export function preview(
  config: ParleyConfig,
  action: ActionDefinition,
  call: HookCall,
  deadline: number,
): Promise<Consulted<Previewed>> {
  const hooks = hooksOf(action);
  return consult('preview', call, deadline, async (ctx: ActionContext, args: JsonObject) => {
    const prompt = toPrompt(await hooks.preview(ctx, structuredClone(args)));
    const bound = await hooks.bindConfirmation?.(ctx, structuredClone(args));
    const binding = toStored(bound, 'binding', MAX_METADATA_BYTES);
    if (!hooks.approval) return { prompt, binding };
    const stages = await hooks.approval({ ...ctx, binding: structuredClone(binding) }, args);
    return { prompt, binding, policy: await checkPolicy(config, action, stages, call.customer.id) };
  });
}

/** The prompt and the policy of an action that its caller executes. This worker's `guards` outrank the caller. */
export function previewForCaller(
  config: ParleyConfig,
  { caller: terms = {}, ...call }: HookCall,
  deadline: number,
): Promise<Consulted<Previewed>> {
  const approval = guardedRule(config, call.code, 'approval') ?? (terms.approval && fromWireStages(terms.approval));
  return consult('preview', call, deadline, async (ctx, args) => {
    const previewed = { prompt: promptFor(call.code, args, terms.prompt), binding: null };
    if (!approval) return previewed;
    const stages = typeof approval === 'function' ? await approval({ ...ctx, code: call.code }, args) : approval;
    return { ...previewed, policy: await checkPolicy(config, {}, stages, call.customer.id) };
  });
}

/** An action whose latest preview took less than this is previewed within its workflow task. */
const QUICK_MS = 250;
/** A workflow task decides no command while it waits for a preview, so it waits no longer than this. */
const LONGEST_WAIT_MS = 1000;

/** Stands for every action that its caller executes, whose preview is taken to be quick until it proves slow. */
export const CALLERS = '';

/** Remembers which actions this worker has previewed quickly. A slow preview is thus not started twice every time. */
export class QuickPreviews {
  private readonly quickCodes = new Set([CALLERS]);

  async timed(code: string, preview: () => Promise<Preparation>): Promise<Preparation> {
    const startedAt = Date.now();
    const preparation = await preview();
    if (Date.now() - startedAt < QUICK_MS) this.quickCodes.add(code);
    else this.quickCodes.delete(code);
    return preparation;
  }

  /** Gives null if the preview is not known to be quick, overruns or throws. The workflow then schedules it as usual. */
  async tryNow(code: string, preview: () => Promise<Preparation>): Promise<Preparation | null> {
    if (!this.quickCodes.has(code)) return null;
    try {
      return await withinDeadline(Date.now() + LONGEST_WAIT_MS, () => this.timed(code, preview));
    } catch {
      this.quickCodes.delete(code);
      return null;
    }
  }
}
