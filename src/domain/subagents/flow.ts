import type { Alarm, Flow, Origin } from '../shared/flow';
import { isRecord } from '../shared/json';
import { literal, signalHint } from '../shared/markdown';
import { parse } from '../shared/shape';
import { oneLine } from '../shared/text';
import { timestamp } from '../shared/time';
import { createSubagentBody, subagentCommands } from './bodies';
import { decide, interrupted } from './decide';
import { SUBAGENT_STATUSES, type Subagent } from './resource';
import type { SubagentState, SubagentTypes, NotifyStreamTask } from './state';
import { settledCommand, tasksOf } from './waits';

function open(body: unknown, { id, workflowId, createdAt, settings }: Origin): SubagentState {
  const request = parse(createSubagentBody, body);
  return {
    resource: {
      id,
      status: 'running',
      workflow_id: workflowId,
      created_at: timestamp(createdAt),
      session_id: request.session_id,
      agent: request.agent,
      prompt: request.prompt,
      tools: request.tools ?? null,
      attempts: 1,
      text: null,
      truncated: false,
      error: null,
      ...(request.customer && { customer: request.customer }),
    },
    ...(isRecord(settings) && typeof settings.progressTo === 'string' && { progressTo: settings.progressTo }),
  };
}

function notifyStreamTasks(
  { status, waiting_on, waiting_text: text }: Subagent,
  streamId: string | undefined,
): NotifyStreamTask[] {
  if (status !== 'running' || !waiting_on || streamId === undefined) return [];
  return [
    { kind: 'notifyStream', key: `notify/${waiting_on}`, streamId, pause: { waiting_on, ...(text && { text }) } },
  ];
}

function tasks({ resource, retryAt, wait, progress, progressTo, hasRows }: SubagentState): SubagentTypes['task'][] {
  const { id: taskId, session_id: sessionId, agent, prompt, tools, customer, attempts } = resource;
  if (wait) return [...tasksOf(wait, taskId, sessionId), ...notifyStreamTasks(resource, progressTo)];
  if (resource.status !== 'running') return hasRows ? [{ kind: 'deleteSaved', key: 'deleteSaved', id: taskId }] : [];
  if (retryAt !== undefined) return [];
  const input = { taskId, sessionId, agent, prompt, tools, customer, progress, progressTo };
  return [{ kind: 'run', key: `attempt ${attempts} after ${progress?.pauses ?? 0} pauses`, input }];
}

function alarm({ retryAt, wait }: SubagentState): Alarm | undefined {
  if (wait?.step.is === 'idle') return { at: wait.step.readAt, label: 'Read what the agent waits for' };
  return retryAt === undefined ? undefined : { at: retryAt, label: 'Try the agent again' };
}

function explain({ resource: { status, agent, prompt, error, waiting_on }, retryAt }: SubagentState): string {
  if (waiting_on) {
    const next =
      status === 'running' ? signalHint('Stop the run, and withdraw that', 'cancel') : `The run is ${status}.`;
    return `The agent ${literal(agent)} waits for the outcome of ${literal(waiting_on)}.\n\n${next}`;
  }
  if (error) return `This run failed as ${error.kind}: ${literal(error.message, 500)}`;
  if (status !== 'running') return `This run has ended as ${status}. Nothing is awaited.`;
  const waiting =
    retryAt === undefined
      ? `Waiting for the agent ${literal(agent)}, or for a worker with a free slot, to answer`
      : `The last attempt was lost. Waiting until ${timestamp(retryAt)} to ask the agent ${literal(agent)} again`;
  return `${waiting}: ${literal(prompt)}\n\n${signalHint('Stop it', 'cancel')}`;
}

export const subagentFlow: Flow<SubagentTypes> = {
  name: 'subagent',
  workflowType: 'parleySubagent',
  prefix: 'sub',
  statuses: SUBAGENT_STATUSES,
  commands: { ...subagentCommands, ...settledCommand },
  open,
  decide,
  alarm,
  tasks,
  finished: ({ resource, wait, hasRows }) => resource.status !== 'running' && !wait && !hasRows,
  view: ({ resource }) => resource,
  summarise: ({ session_id, agent, prompt }) => ({ session_id, agent, text: oneLine(prompt) }),
  explain,
  settled: ({ status }) => status !== 'running',
  interrupted,
};
