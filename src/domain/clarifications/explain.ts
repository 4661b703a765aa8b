import { literal, signalHint } from '../shared/markdown';
import { timestamp } from '../shared/time';
import { isBeingDelivered, type Question } from './resource';
import type { ClarificationState } from './state';

function describe({ id, prompt, options }: Question): string {
  const choices = options.map((option) => `${literal(option.id, 40)} ${literal(option.label, 40)}`);
  return `- ${literal(id, 40)} ${literal(prompt)}${choices.length > 0 ? `: ${choices.join(', ')}` : ''}`;
}

function sampleAnswer({ id, options: [first] }: Question): object {
  return first ? { question_id: id, selected_options: [first.id] } : { question_id: id, custom_text: 'TEXT' };
}

export function explain({ resource, deliverBy = 0, waiter = 'NAME' }: ClarificationState): string {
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
