import type { ParleyConfig } from '../../config';
import { guardedApproval } from '../../config/approvals';
import { promptFor } from '../../domain/actions/shown';
import type { HookCall, Previewed } from '../../domain/actions/work';
import { fromWireStages } from '../../domain/approvals/policy';
import { consult, type Consulted } from './consult';
import { checkPolicy } from './preview';

/** The prompt and the policy of an action that its caller executes. This worker's `guards` outrank the caller. */
export function previewForCaller(
  config: ParleyConfig,
  { caller: terms = {}, ...call }: HookCall,
  deadline: number,
): Promise<Consulted<Previewed>> {
  const approval = guardedApproval(config, call.code) ?? (terms.approval && fromWireStages(terms.approval));
  return consult('preview', call, deadline, async (ctx, args) => {
    const previewed = { prompt: promptFor(call.code, args, terms.prompt), binding: null };
    if (!approval) return previewed;
    const stages = typeof approval === 'function' ? await approval({ ...ctx, code: call.code }, args) : approval;
    return { ...previewed, policy: await checkPolicy(config, {}, stages, call.customer.id) };
  });
}
