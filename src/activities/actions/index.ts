import { activityInfo, ApplicationFailure, getClient } from '@temporalio/activity';
import { admit, findAction, isOpen, settingsOf } from '../../client/proposals';
import { takeClaim } from '../../client/shared/claims';
import { Resources } from '../../client/shared/resources';
import { Visibility } from '../../client/shared/visibility';
import type { ActionDefinition } from '../../config/actions';
import { actionFlow } from '../../domain/actions/flow';
import type {
  Admitted,
  AttemptOutcome,
  Authorization,
  Execution,
  Finding,
  HookCall,
  Preparation,
  Reset,
} from '../../domain/actions/work';
import { ParleyError } from '../../domain/shared/errors';
import { wasReset } from '../shared/reset';
import type { Service, ServiceContext } from '../shared/service';
import { authorize, preview, reconcile } from './consult';
import { execute } from './execute';
import { hooksOf } from './hooks';
import { findReset } from './reset';

export interface ActionActivities {
  parleyPrepareAction: (call: HookCall, timeoutS: number, admitted: boolean) => Promise<Preparation>;
  parleyAuthorizeAction: (call: HookCall, timeoutS: number) => Promise<Authorization>;
  parleyExecuteAction: (execution: Execution, originRunId: string) => Promise<AttemptOutcome>;
  parleyReconcileAction: (call: HookCall, timeoutS: number) => Promise<Finding>;
  parleyFindReset: (originRunId: string) => Promise<Reset | null>;
}

/** Does for an action that an operator started what the client does for any other. Throws a refusal. */
async function admitByHand({ config, taskQueue }: ServiceContext, call: HookCall): Promise<Admitted> {
  const temporal = getClient();
  const visibility = new Visibility(temporal);
  const resources = new Resources(
    { temporal, config, taskQueue, visibility, emitsEvents: undefined, onClose: () => undefined },
    actionFlow,
  );
  const { arguments: args, claim } = await admit(resources, call);
  const twin = await takeClaim(resources, claim, { owner: activityInfo().workflowExecution?.workflowId ?? '' }, isOpen);
  if (twin) throw new ParleyError({ code: 'duplicate_action', message: 'The same action is already under way.' });
  return { arguments: args, claim };
}

export function actionService(context: ServiceContext): Service {
  const { config } = context;
  /** Temporal tries again, perhaps on a worker that has been given the action by then. */
  const definitionFor = ({ code }: HookCall): ActionDefinition => {
    const action = findAction(config, code);
    if (!action) throw ApplicationFailure.retryable(`This worker has no action "${code}"`, 'unknown_action');
    return action;
  };

  const activities: ActionActivities = {
    async parleyPrepareAction(call, timeoutS, isAdmitted) {
      let admitted: Admitted | undefined;
      try {
        if (!isAdmitted) admitted = await admitByHand(context, call);
      } catch (error) {
        if (!(error instanceof ParleyError) || error.code === 'unavailable') throw error;
        return { outcome: 'refused', message: error.message };
      }
      const action = definitionFor(call);
      const result = await preview(
        hooksOf(action),
        { ...call, arguments: admitted?.arguments ?? call.arguments },
        timeoutS,
      );
      return result.outcome === 'ready'
        ? { ...result, admitted, settings: settingsOf(config, action) }
        : { ...result, admitted };
    },

    async parleyExecuteAction(execution, originRunId) {
      if (wasReset(originRunId)) return { outcome: 'unknown_outcome', cause: 'A run made by a Reset never executes' };
      const action = findAction(config, execution.call.code);
      return action
        ? execute(hooksOf(action), execution)
        : { outcome: 'unreached', cause: 'This worker lacks the action' };
    },

    parleyAuthorizeAction: async (call, timeoutS) => authorize(hooksOf(definitionFor(call)), call, timeoutS),
    parleyReconcileAction: async (call, timeoutS) => reconcile(hooksOf(definitionFor(call)), call, timeoutS),
    parleyFindReset: findReset,
  };
  return { activities };
}
