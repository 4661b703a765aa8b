import { releaseTasks } from '../shared/claims';
import type { Flow, Origin } from '../shared/flow';
import { oneLine } from '../shared/text';
import { after, timestamp } from '../shared/time';
import { clarificationCommands } from './bodies';
import { decide, interrupted, nextAlarm } from './decide';
import { explain } from './explain';
import { readRequest } from './request';
import { CLARIFICATION_STATUSES, isBeingDelivered } from './resource';
import type { ClarificationState, ClarificationTypes } from './state';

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
