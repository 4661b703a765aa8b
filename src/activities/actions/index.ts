import { activityInfo, ApplicationFailure, log } from '@temporalio/activity';
import { contextOf } from '../../client/parley-client';
import { NOT_THE_CALLERS } from '../../client/proposals';
import { resourcesOf } from '../../client/resources';
import type { Resources } from '../../client/resources/resources';
import { cancelIfCovered } from '../../client/sessions/cancel';
import { findAction, promisedPolicyOf, settingsOf } from '../../config/action-form';
import type { ActionDefinition } from '../../config/actions';
import { guardedRule } from '../../config/approvals';
import { firstStanding, searchFor } from '../../domain/actions/granting';
import type { Charging } from '../../domain/actions/limits';
import type { Hold } from '../../domain/actions/pauses';
import type { Repeat } from '../../domain/actions/resource';
import type { ActionTypes } from '../../domain/actions/state';
import {
  DEFAULT_HAND_BACK_S,
  UNKNOWN_ACTION,
  type Admitted,
  type AttemptOutcome,
  type Authorization,
  type Execution,
  type Finding,
  type GrantedVote,
  type GrantSearch,
  type HeldAttempt,
  type HookCall,
  type PassedCall,
  type PersonCheck,
  type Preparation,
  type Previewed,
  type PromisedPolicy,
  type Reset,
  type Review,
} from '../../domain/actions/work';
import { asksForMore } from '../../domain/approvals/policy';
import { ParleyError } from '../../domain/shared/errors';
import type { JsonObject } from '../../domain/shared/json';
import { after } from '../../domain/shared/time';
import { readPauses } from '../../temporal/pauses';
import { wasReset, type Service, type ServiceContext } from '../worker/service';
import { reviewAmendment } from './amendment';
import { admitByHand, claimActivities, claimSinks, findRepeat } from './claims';
import { reconcile } from './consult';
import { execute } from './execute';
import { endedAmong, findGrantedVotes, keepGrant, rememberRule } from './grants';
import { hooksOf, type Hooks } from './hooks';
import { fetchCall, largeActionActivities } from './large';
import { applyLimits, missingLimit } from './limits';
import { PauseGate } from './pauses';
import { checkPerson, checkResponder, missingGroup } from './people';
import { CALLERS, preview, previewForCaller, QuickPreviews } from './preview';
import { findReset } from './reset';
import { laterActivities, starterOf } from './workflow';

type Prepare = (
  call: HookCall,
  timeoutS: number,
  admitted: boolean,
  promised?: PromisedPolicy,
  charging?: Charging,
) => Promise<Preparation>;

export interface ActionActivities {
  parleyPreviewAction: Prepare;
  /** A local activity. Gives null if the preview must run as `parleyPreviewAction` instead. */
  parleyPreviewQuickly: (
    originRunId: string,
    call: HookCall,
    timeoutS: number,
    promised?: PromisedPolicy,
    charging?: Charging,
  ) => Promise<Preparation | null>;
  parleyCheckWorker: (
    originRunId: string,
    code: string,
    executor: 'caller' | null,
    granted?: GrantedVote[],
  ) => Promise<{ reset: Reset | null; mayAuthorize: boolean; pause?: Hold; endedGrants?: string[] }>;
  parleyCheckPerson: (call: PassedCall, timeoutS: number, check: PersonCheck) => Promise<Authorization>;
  parleyCheckMembership: (subject: string, groups: string[], receivedAt: number) => Promise<Authorization['outcome']>;
  parleyReviewAmendment: (
    call: PassedCall,
    timeoutS: number,
    check: PersonCheck,
    amended: JsonObject,
    promised?: PromisedPolicy,
    charging?: Charging,
  ) => Promise<Review>;
  parleyExecuteAction: (execution: Execution, originRunId: string) => Promise<AttemptOutcome | HeldAttempt>;
  parleyFindGrants: (call: PassedCall, timeoutS: number, search: GrantSearch) => Promise<GrantedVote[]>;
  parleyAwaitResume: (code: string, by: Hold, sessionId: string | null) => Promise<void>;
  parleyReconcileAction: (call: PassedCall, timeoutS: number) => Promise<Finding>;

  /* An open history of 0.1.0 may have scheduled these. */
  parleyPrepareAction: Prepare;
  parleyFindReset: (originRunId: string) => Promise<Reset | null>;
  parleyAuthorizeAction: (call: HookCall, timeoutS: number) => Promise<Authorization>;
}

const LEGACY_CHECK: PersonCheck = { decision: 'confirm', groups: [], allowedWithoutHook: false, expectsHook: true };

const kindOf = ({ caller, code }: HookCall): string => (caller ? CALLERS : code);

export function actionService({ config, taskQueue, parley }: ServiceContext): Service {
  const handBackForS = config.unknownNameWaitS ?? DEFAULT_HAND_BACK_S;
  const previews = new QuickPreviews();
  const resources = (): Resources<ActionTypes> => resourcesOf(contextOf(parley())).actions;
  const pauses = new PauseGate(() => readPauses(resources().context));

  function logHandBack({ actionId, code }: HookCall, missing: string): void {
    log.warn(`This worker has no ${missing}, so it leaves the task to another`, { action: actionId, code });
  }

  /** The workflow offers the task again, and a worker with a newer configuration may take it. */
  function handBack(call: HookCall, missing: string): never {
    logHandBack(call, missing);
    throw ApplicationFailure.nonRetryable(`This worker has no ${missing}`, UNKNOWN_ACTION, handBackForS);
  }

  function definitionFor(call: HookCall): ActionDefinition {
    return findAction(config, call.code) ?? handBack(call, `action "${call.code}"`);
  }

  function lacksPolicy(call: HookCall): never {
    handBack(call, `up-to-date approval policy for "${call.code}"`);
  }

  /** The action's definition, if it has the kind of policy that the API promised. */
  function definitionWith(promised: PromisedPolicy | undefined, call: HookCall): ActionDefinition {
    const action = definitionFor(call);
    const own = promisedPolicyOf(action)?.kind;
    return promised && (!own || (promised.kind === 'hook' && own !== 'hook')) ? lacksPolicy(call) : action;
  }

  function checkStages(promised: PromisedPolicy | undefined, call: HookCall, { policy = [] }: Previewed): void {
    if (promised?.kind === 'fixed' && asksForMore(policy, promised.stages)) lacksPolicy(call);
  }

  function checkLimits(charging: Charging, call: HookCall): void {
    const missing = missingLimit(config, call.code, charging);
    if (missing !== undefined) handBack(call, `limit "${missing}" for "${call.code}"`);
  }

  async function checkOrHandBack(
    hooks: Partial<Hooks>,
    call: HookCall,
    deadline: number,
    check: PersonCheck,
  ): Promise<Authorization> {
    const result = await checkPerson(config, hooks, call, deadline, check);
    const group = result.outcome === 'failed' && missingGroup(config, check.groups);
    return group ? handBack(call, `group "${group}"`) : result;
  }

  /** Where nobody is asked, no command passes the door, so the worker looks for the session's cancel. */
  async function heedCancel({ sessionId }: Pick<HookCall, 'sessionId'>): Promise<void> {
    const { workflowExecution, isLocal } = activityInfo();
    const cancelled = await cancelIfCovered(resources().context, sessionId, workflowExecution?.workflowId ?? '');
    // A signal reaches the workflow ahead of an activity's result, but not of a local activity's.
    if (cancelled && isLocal) throw new Error('The session has been cancelled');
  }

  /** The votes that grants cast as soon as the action opens. Undefined if it takes no grants. */
  async function firstGranted(call: HookCall, deadline: number, { policy, binding }: Previewed, authorizes: boolean) {
    const { context } = resources();
    if (!rememberRule(context, call.code, call.caller?.remember)) return undefined;
    if (policy?.length === 0) return [];
    const standing = firstStanding(policy, call.customer.id, authorizes);
    return findGrantedVotes(context, { ...call, binding }, deadline, searchFor(standing, call.caller));
  }

  const prepare: Prepare = async (call, timeoutS, isAdmitted, promised, charging = { step: 0 }) => {
    const action = call.caller ? undefined : definitionWith(promised, call);
    if (!action && findAction(config, call.code))
      return { outcome: 'refused', message: `The code ${NOT_THE_CALLERS}.` };
    if (!action && promised && !guardedRule(config, call.code, 'approval')) lacksPolicy(call);
    checkLimits(charging, call);
    let admitted: Admitted | undefined;
    let repeats: Repeat | null | undefined;
    try {
      if (!isAdmitted) ({ admitted, repeats } = await admitByHand(resources(), call));
    } catch (error) {
      if (!(error instanceof ParleyError) || error.code === 'unavailable') throw error;
      return { outcome: 'refused', message: error.message };
    }
    const proposal = { ...call, arguments: admitted?.arguments ?? call.arguments };
    const deadline = after(Date.now(), timeoutS);
    const result = await (action
      ? preview(config, action, proposal, deadline)
      : previewForCaller(config, proposal, deadline));
    if (!result.ok) {
      const { refused, message, cause } = result;
      return { outcome: refused ? 'refused' : 'failed', message, admitted, ...(cause !== message && { why: cause }) };
    }
    checkStages(promised, call, result.value);
    const settings = settingsOf(config, action);
    const granted = await firstGranted(proposal, deadline, result.value, settings.authorizes);
    if (result.value.policy?.length === 0 || granted?.length) {
      [repeats] = await Promise.all([
        isAdmitted && action ? findRepeat(resources(), action, call) : repeats,
        heedCancel(call),
      ]);
    }
    const limited = await applyLimits(resources().context, proposal, charging, result.value, deadline);
    if (limited.outcome !== 'ready') return { ...limited, admitted };
    const amendable = action && hooksOf(action).reviewAmendment !== undefined;
    return { outcome: 'ready', ...limited.previewed, admitted, repeats, amendable, settings, granted };
  };

  const activities: ActionActivities = {
    parleyPreviewAction: (call, ...rest) => previews.timed(kindOf(call), () => prepare(call, ...rest)),

    async parleyPreviewQuickly(originRunId, call, timeoutS, promised, charging) {
      // A reset run must first find out what the original run did.
      if (wasReset(originRunId)) return null;
      const prepared = await previews.tryNow(kindOf(call), () => prepare(call, timeoutS, true, promised, charging));
      const asksNobody = prepared?.outcome === 'ready' && (prepared.policy?.length === 0 || prepared.granted?.length);
      if (!asksNobody) return prepared;
      const pause = await pauses.check(call.code);
      const ended = await endedAmong(resources().context, prepared.granted ?? []);
      return { ...prepared, pause, granted: prepared.granted?.filter(({ grant_id }) => !ended.includes(grant_id)) };
    },

    async parleyCheckWorker(originRunId, code, executor, granted = []) {
      const action = findAction(config, code);
      const mayAuthorize = !executor && (!action || settingsOf(config, action).authorizes);
      const checked = { reset: await findReset(originRunId), mayAuthorize, pause: await pauses.check(code) };
      return granted.length > 0 ? { ...checked, endedGrants: await endedAmong(resources().context, granted) } : checked;
    },

    async parleyCheckPerson(passed, timeoutS, check) {
      const call = await fetchCall(passed);
      // An action that no worker has any more can still be declined.
      const needsNoHooks = check.decision === 'decline' && check.allowedWithoutHook && !findAction(config, call.code);
      const hooks = needsNoHooks || call.caller ? {} : hooksOf(definitionFor(call));
      const result = await checkOrHandBack(hooks, call, after(Date.now(), timeoutS), check);
      if (result.outcome === 'allowed' && check.remember) await keepGrant(resources().context, call, check.remember);
      return result;
    },

    parleyFindGrants: async (passed, timeoutS, search) =>
      findGrantedVotes(resources().context, await fetchCall(passed), after(Date.now(), timeoutS), search),

    async parleyAwaitResume(code, by, sessionId) {
      await pauses.awaitChange(code, by, Date.now() - activityInfo().scheduledTimestampMs);
      if (sessionId !== null) await heedCancel({ sessionId });
    },

    parleyCheckMembership: (...args) => checkResponder(config, ...args),

    async parleyReviewAmendment(passed, timeoutS, check, amended, promised, charging = { step: 0 }) {
      const call = await fetchCall(passed);
      checkLimits(charging, call);
      const action = definitionWith(promised, call);
      const deadline = after(Date.now(), timeoutS);
      const { outcome, ...said } = await checkOrHandBack(hooksOf(action), call, deadline, check);
      if (outcome !== 'allowed') return { outcome, ...said };
      return reviewAmendment(resources(), action, call, deadline, amended, charging, (result) =>
        checkStages(promised, call, result),
      );
    },

    async parleyExecuteAction(execution, originRunId) {
      if (wasReset(originRunId)) return { outcome: 'unknown_outcome', cause: 'A run made by a Reset never executes' };
      const by = await pauses.check(execution.call.code, execution.deadline);
      if (by) return { outcome: 'held', by };
      const { workflow } = execution.settings;
      if (workflow) return execute(starterOf(workflow, execution.call), execution);
      const action = findAction(config, execution.call.code);
      if (action) return execute(hooksOf(action), execution);
      logHandBack(execution.call, `action "${execution.call.code}"`);
      return { outcome: 'unreached', cause: 'This worker lacks the action', handBackForS };
    },

    async parleyReconcileAction(passed, timeoutS) {
      const call = await fetchCall(passed);
      return reconcile(hooksOf(definitionFor(call)), call, timeoutS);
    },

    parleyPrepareAction: prepare,
    parleyFindReset: findReset,
    parleyAuthorizeAction: async (call, timeoutS) =>
      checkPerson(config, hooksOf(definitionFor(call)), call, after(Date.now(), timeoutS), LEGACY_CHECK),
  };
  return {
    activities: {
      ...activities,
      ...claimActivities(resources),
      ...laterActivities(() => resources().context),
      ...largeActionActivities(taskQueue),
    },
    sinks: claimSinks(() => resources().context),
  };
}
