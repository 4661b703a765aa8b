import { badRequest } from '../domain/shared/errors';
import { lookUp } from '../domain/shared/json';
import { createSubagentBody, type CancelSubagent, type CreateSubagent } from '../domain/subagents/bodies';
import { whyTooLate } from '../domain/subagents/decide';
import type { Subagent, SubagentStatus, SubagentSummary } from '../domain/subagents/resource';
import type { SubagentTypes } from '../domain/subagents/state';
import type { CallOptions } from '../domain/calls';
import type { ViewOptions } from '../temporal/catalog';
import type { ClientContext } from './context';
import type { ListPage, ListQuery } from '../domain/journal/lists';
import { resourcesOf } from './resources';
import type { Resources } from './resources/resources';
import { checkBody } from './resources/commands';

export interface SubagentPage extends ListPage<SubagentStatus> {
  items: SubagentSummary[];
}

/** Runs of the configured agents, each on one prompt. */
export class Subagents {
  private readonly resources: Resources<SubagentTypes>;

  constructor(private readonly context: ClientContext) {
    this.resources = resourcesOf(context).subagents;
  }

  /** `GET /v1/agents`: the names in the configuration. */
  async agents(): Promise<{ items: { name: string }[] }> {
    return { items: Object.keys(this.context.config.agents ?? {}).map((name) => ({ name })) };
  }

  /** A client that was given no `agents` leaves it to the worker to know the name. */
  async create(body: CreateSubagent, { idempotencyKey }: CallOptions = {}): Promise<Subagent> {
    const request = checkBody(createSubagentBody, body);
    const start = this.resources.plan(request, { idempotencyKey, sessionId: request.session_id });
    const { agents } = this.context.config;
    if (!agents || lookUp(agents, request.agent)) return this.resources.create(start);
    // A repeated `Idempotency-Key` still gives its run after the agent has been removed from the configuration.
    const earlier = idempotencyKey === undefined ? undefined : await this.resources.repeatOf(start);
    if (!earlier) throw badRequest('agent', 'is not a configured agent');
    return earlier;
  }

  get(id: string, options?: CallOptions): Promise<Subagent> {
    return this.resources.get(id, options);
  }

  list(query?: ListQuery<SubagentStatus>, options?: ViewOptions): Promise<SubagentPage> {
    return this.resources.list(query, options) as Promise<SubagentPage>;
  }

  async cancel(id: string, body: CancelSubagent = {}, options?: CallOptions): Promise<Subagent> {
    return (await this.resources.send(id, 'cancel', body, options, { ends: true, objection: whyTooLate })).resource;
  }

  /** Creates a run and waits for its outcome, however long that takes. */
  async run(body: CreateSubagent, options: Omit<CallOptions, 'waitS'> = {}): Promise<Subagent> {
    const { id } = await this.create(body, options);
    return this.resources.outcome(id, options);
  }
}
