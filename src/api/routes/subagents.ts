import { listQuery } from '../../domain/journal/lists';
import type { Caller } from '../../config/auth';
import { forbidden, notFound } from '../../domain/shared/errors';
import { createSubagentBody, subagentCommands } from '../../domain/subagents/bodies';
import { subagentFlow } from '../../domain/subagents/flow';
import { SUBAGENT_STATUSES } from '../../domain/subagents/resource';
import { PROGRAMS } from '../access/roles';
import { CREATED, waitQuery, type Routes } from '../http/routes';

function mayUse(caller: Caller, { agent }: { agent: string }): boolean {
  return caller.role === 'service' || (caller.role === 'agent' && (caller.agents ?? []).includes(agent));
}

export function subagentRoutes(routes: Routes): void {
  const { subagents } = routes.parley;

  /** Answers 404 if the run is of an agent that the caller's key does not list, as if the id were made up. */
  async function checkMayRead(caller: Caller, id: string): Promise<void> {
    if (caller.role !== 'service' && !mayUse(caller, await subagents.get(id))) throw notFound(subagentFlow.name);
  }

  routes.add({
    route: 'GET /v1/agents',
    operation: 'subagents.agents',
    summary: 'List the names of the configured agents',
    roles: ['service'],
    result: 'SubagentsAgentsResult',
    handle: () => subagents.agents(),
  });

  routes.add({
    route: 'POST /v1/subagents',
    operation: 'subagents.create',
    summary: 'Run an agent on a prompt',
    roles: PROGRAMS,
    body: createSubagentBody,
    result: 'Subagent',
    statuses: CREATED,
    async handle({ caller, body, options }) {
      if (!mayUse(caller, body))
        throw forbidden('This key may not run that agent. Name it in the "agents" of the key.');
      return subagents.create(body, options);
    },
  });

  routes.add({
    route: 'GET /v1/subagents',
    operation: 'subagents.list',
    summary: 'List runs',
    roles: PROGRAMS,
    query: listQuery(SUBAGENT_STATUSES),
    result: 'SubagentsListResult',
    async handle({ caller, query, options }) {
      const agents = caller.role === 'agent' ? (caller.agents ?? []) : undefined;
      const page = await subagents.list(query, { ...options, agents });
      // Without a journal, the list does not filter by itself.
      return { ...page, items: page.items.filter((item) => mayUse(caller, item)) };
    },
  });

  routes.add({
    route: 'GET /v1/subagents/:id',
    operation: 'subagents.get',
    summary: 'Read a run, or wait for its outcome',
    roles: PROGRAMS,
    query: waitQuery,
    result: 'Subagent',
    handle: ({ caller, id, options }) => checkMayRead(caller, id).then(() => subagents.get(id, options)),
  });

  routes.add({
    route: 'POST /v1/subagents/:id/cancel',
    operation: 'subagents.cancel',
    summary: 'Stop a run',
    roles: PROGRAMS,
    body: subagentCommands.cancel,
    result: 'Subagent',
    handle: ({ caller, id, body, options }) => checkMayRead(caller, id).then(() => subagents.cancel(id, body, options)),
  });
}
