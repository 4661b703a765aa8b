import { membersIn } from '../../config/groups';
import type { ParleyConfig } from '../../config';
import type { ActionContext, ActionDefinition } from '../../config/actions';
import { MAX_METADATA_BYTES } from '../../domain/actions/bodies';
import { DEFAULT_SETTINGS } from '../../domain/actions/state';
import type { HookCall, Previewed } from '../../domain/actions/work';
import { firstUnmeetableStage, readPolicy, type StageRule } from '../../domain/approvals/policy';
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
