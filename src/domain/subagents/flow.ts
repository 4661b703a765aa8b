import type { Flow, Origin } from '../shared/flow';
import { literal, signalHint } from '../shared/markdown';
import { parse } from '../shared/shape';
import { oneLine } from '../shared/text';
import { timestamp } from '../shared/time';
import { createSubagentBody, subagentCommands } from './bodies';
import { decide, interrupted } from './decide';
import { SUBAGENT_STATUSES } from './resource';
import type { RunTask, SubagentState, SubagentTypes } from './state';

function open(body: unknown, { id, workflowId, createdAt }: Origin): SubagentState {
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
    },
  };
}

function tasks({ resource, retryAt }: SubagentState): RunTask[] {
  if (resource.status !== 'running' || retryAt !== undefined) return [];
  const { id: taskId, session_id: sessionId, agent, prompt, tools, attempts } = resource;
  return [{ key: `attempt ${attempts}`, order: { taskId, sessionId, agent, prompt, tools } }];
}

function explain({ resource: { status, agent, prompt, error }, retryAt }: SubagentState): string {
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
  commands: subagentCommands,
  open,
  decide,
  alarm: ({ retryAt }) => (retryAt === undefined ? undefined : { at: retryAt, label: 'Try the agent again' }),
  tasks,
  finished: ({ resource }) => resource.status !== 'running',
  view: ({ resource }) => resource,
  summarise: ({ session_id, agent, prompt }) => ({ session_id, agent, text: oneLine(prompt) }),
  explain,
  settled: ({ status }) => status !== 'running',
  interrupted,
};
