import { getClient } from '@temporalio/activity';
import { statusOf, type ParleyClient } from '../../client';
import { hash, pauseKey } from '../../temporal/hash';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import { repeatedResult } from '../../client/tools/earlier';
import { hasOutcome, type Action } from '../../domain/actions/resource';
import { isActionId, withEarlier } from '../../domain/calls/repeats';
import type { Clarification } from '../../domain/clarifications/resource';
import { notFound, ParleyError } from '../../domain/shared/errors';
import { cutToBytes, KIB } from '../../domain/shared/text';
import { WATCH_SIGNAL, type Watcher } from '../../domain/shared/commands';
import type { AgentRequest } from '../../domain/subagents/pauses';
import type { WaitInput, WaitResult } from '../../domain/subagents/waits';
import { actionResult, clarificationResult, refusalResult } from '../../domain/tools/results';
import type { ToolResult } from '../../domain/tools/types';
import { callingRun } from '../worker/service';
import type { SavedValues } from './saved';

export interface RequestActivities {
  /** Makes a paused agent's request, or reads it again. Safe to repeat, also after a Reset, which keeps `firstRunId`. */
  parleyFollowRequest: (input: WaitInput, firstRunId: string) => Promise<WaitResult>;
}

type Requested = Clarification | Action;

/** An action's message stays in the room's state until it is posted, so it is kept short. */
const MAX_MESSAGE_BYTES = 4 * KIB;

export function readRequested(parley: ParleyClient, id: string): Promise<Requested> {
  return isActionId(id) ? parley.actions.get(id) : parley.clarifications.get(id);
}

export function notJudgedYet(): ParleyError {
  return new ParleyError({ code: 'unavailable', message: 'No worker has judged the command yet.' });
}

/** True for a refusal that a retry would only meet again. */
function isPermanentRefusal(error: unknown): error is ParleyError {
  return error instanceof ParleyError && error.status !== 429 && error.status < 500;
}

/** Gives undefined in place of a refusal that a retry would only meet again, as for a resource that has gone. */
export function unlessRefused<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (!isPermanentRefusal(error)) throw error;
    return undefined;
  });
}

/** False if the resource's workflow has closed. */
async function signal({ workflow_id }: Requested, name: string, body: object): Promise<boolean> {
  const temporal = getClient();
  const send = (): Promise<boolean> =>
    temporal.workflow
      .getHandle(workflow_id)
      .signal(name, body)
      .then(() => true);
  return (await rpc(temporal, send, IF_MISSING)) ?? false;
}

/** Creates and reads the questions and actions of paused agents. It uses the client, so all the usual checks apply. */
export class Requests {
  constructor(
    private readonly parley: () => ParleyClient,
    private readonly saved: SavedValues,
    /** Throws while a worker that lacks this action should leave the task to another. */
    private readonly requireAction: (code: string) => void,
  ) {}

  async follow(input: WaitInput, firstRunId: string): Promise<WaitResult> {
    try {
      const resource =
        'id' in input ? await readRequested(this.parley(), input.id) : await this.create(input, firstRunId);
      return (await this.resultIfEnded(input, resource)) ?? (await this.watch(input, resource));
    } catch (error) {
      if (!isPermanentRefusal(error)) throw error;
      return this.saveOutcome(input, refusalResult(error, input.sessionId));
    }
  }

  private async create(input: Extract<WaitInput, { request: unknown }>, firstRunId: string): Promise<Requested> {
    const request = (await this.saved.load(input, input.request)) as AgentRequest | undefined;
    if (!request) throw notFound('request');
    if ('refusal' in request) throw new ParleyError(request.refusal);
    const { sessionId: session_id, taskId, pause } = input;
    const options = { idempotencyKey: pauseKey(firstRunId, taskId, pause) };
    if ('ask' in request) return this.parley().clarifications.create({ ...request.ask, session_id }, options);
    this.requireAction(request.propose.code);
    const action = await this.parley().actions.create({ ...request.propose, session_id }, options);
    // People are told of a proposal only once it has its prompt.
    if (action.status === 'preparing') throw notJudgedYet();
    return action;
  }

  /** Asks the resource's workflow to signal its outcome. It does so at once if that has come meanwhile. */
  private async watch(input: WaitInput, resource: Requested): Promise<WaitResult> {
    const { id } = resource;
    if ('withdraw' in input && input.withdraw)
      await ('code' in resource
        ? signal(resource, 'cancel_unconfirmed', { unless_held: true })
        : signal(resource, 'cancel', {}));
    const watcher: Watcher = { workflow_id: callingRun().workflowId };
    const closed = !(await signal(resource, WATCH_SIGNAL, watcher));
    return (
      (closed ? await this.resultIfEnded(input, await readRequested(this.parley(), id)) : undefined) ?? {
        is: 'pending',
        id,
      }
    );
  }

  private async resultIfEnded(input: WaitInput, resource: Requested): Promise<WaitResult | undefined> {
    if ('code' in resource) {
      if (!hasOutcome(resource)) return undefined;
      const confirmed = resource.timeline.some(({ event }) => event === 'executing');
      const result = withEarlier(actionResult(resource), await repeatedResult(this.parley().actions, resource));
      return this.saveOutcome(input, result, confirmed ? resource.message : null);
    }
    if (resource.status === 'pending') return undefined;
    const wanted = !('withdraw' in input && input.withdraw);
    if (resource.delivery !== null && wanted) {
      const waiter = `agent_${hash(input.ownerId, input.taskId)}`;
      const acknowledged = await this.parley().clarifications.delivery(resource.id, { state: 'confirmed', waiter });
      if (statusOf(acknowledged) !== 200) throw notJudgedYet();
    }
    return this.saveOutcome(input, clarificationResult(resource));
  }

  private async saveOutcome(input: WaitInput, outcome: ToolResult, message?: string | null): Promise<WaitResult> {
    return {
      is: 'ended',
      outcome: await this.saved.save(input, outcome),
      ...(message && { message: cutToBytes(message, MAX_MESSAGE_BYTES) }),
    };
  }
}
