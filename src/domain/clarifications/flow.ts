import { releaseTasks } from '../shared/claims';
import type { Flow, Origin } from '../shared/flow';
import { literal, signalHint } from '../shared/markdown';
import { oneLine } from '../shared/text';
import { after, timestamp } from '../shared/time';
import { clarificationCommands } from './bodies';
import { decide, interrupted, nextAlarm } from './decide';
import { readRequest } from './request';
import { CLARIFICATION_STATUSES, isBeingDelivered, type Question } from './resource';
import type { ClarificationState, ClarificationTypes } from './state';
import { describeSchema } from './values';

function describe({ id, prompt, options, schema }: Question): string {
  if (schema) return `- ${literal(id, 40)} ${literal(prompt)}: ${describeSchema(schema)}`;
  const choices = options.map((option) => `${literal(option.id, 40)} ${literal(option.label, 40)}`);
  return `- ${literal(id, 40)} ${literal(prompt)}${choices.length > 0 ? `: ${choices.join(', ')}` : ''}`;
}

function sampleAnswer({ id, options: [first], schema }: Question): object {
  if (schema) return { question_id: id, value: { string: 'TEXT', number: 1, integer: 1, boolean: false }[schema.type] };
  return first ? { question_id: id, selected_options: [first.id] } : { question_id: id, custom_text: 'TEXT' };
}

function explain({ resource, deliverBy = 0, waiter = 'NAME' }: ClarificationState): string {
  if (resource.status === 'pending') {
    const from = resource.to ? ` from ${resource.to.map((name) => literal(name)).join(' or ')}` : '';
    return [
      `Waiting until ${resource.expires_at} for an answer${from} to:\n`,
      ...resource.questions.map(describe),
      '\nWhat you can send:\n',
      signalHint('Answer', 'answer', { answers: resource.questions.map(sampleAnswer), by: 'NAME' }),
      signalHint('Decline for the person', 'decline', { reason: 'TEXT', by: 'NAME' }),
      signalHint('Withdraw the question', 'cancel'),
    ].join('\n');
  }
  if (!isBeingDelivered(resource)) return `This clarification is ${resource.status}. Nothing is awaited.`;
  return [
    `The person has ${resource.status}. Waiting until ${timestamp(deliverBy)} for the agent to confirm it got that.\n`,
    signalHint('Confirm for the agent', 'delivery', { state: 'confirmed', waiter }),
  ].join('\n');
}

function open(body: unknown, { id, workflowId, createdAt, claim }: Origin): ClarificationState {
  const request = readRequest(body);
  const expiresAt = after(createdAt, request.timeout_s);
  return {
    resource: {
      id,
      status: 'pending',
      workflow_id: workflowId,
      created_at: timestamp(createdAt),
      ...request,
      expires_at: timestamp(expiresAt),
      response: null,
      cancel_reason: null,
      cancelled_by: null,
      cancel_operator: null,
      delivery: null,
    },
    createdAt,
    expiresAt,
    reminded: 0,
    claim,
  };
}

export const clarificationFlow: Flow<ClarificationTypes> = {
  name: 'clarification',
  workflowType: 'parleyClarification',
  prefix: 'clr',
  idNamesRun: true,
  statuses: CLARIFICATION_STATUSES,
  commands: clarificationCommands,
  open,
  decide,
  alarm: nextAlarm,
  tasks({ resource, claim, checking }) {
    if (checking) return [checking.task];
    return resource.status === 'pending' ? [] : releaseTasks(claim);
  },
  holds: ({ checking }) => checking !== undefined,
  finished: ({ resource, claim }) => resource.status !== 'pending' && !isBeingDelivered(resource) && !claim,
  settlesBy: ({ expiresAt }) => expiresAt,
  view: ({ resource }) => resource,
  summarise: ({ session_id, questions, expires_at, response }) => ({
    session_id,
    text: oneLine(questions[0]?.prompt ?? ''),
    expires_at,
    responded_at: response?.responded_at ?? null,
  }),
  explain,
  settled: ({ status }) => status !== 'pending',
  interrupted,
};
