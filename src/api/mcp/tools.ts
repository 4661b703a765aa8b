import { setTimeout as pause } from 'node:timers/promises';
import type { Tool as Definition } from '@modelcontextprotocol/server';
import { isOffered } from '../../client/proposals';
import type { ActionDefinition } from '../../config/actions';
import { compileInput } from '../../config/arguments';
import type { Customer } from '../../domain/actions/resource';
import { questionsBody, type CreateClarification } from '../../domain/clarifications/bodies';
import { causeOf } from '../../domain/shared/failures';
import type { JsonObject } from '../../domain/shared/json';
import { object, optional, parse, text } from '../../domain/shared/shape';
import type { Conversation } from './conversation';
import { earlierAnswer, earlierSuccess } from './earlier';
import { readQuestions } from './questions';
import { withEarlier, type Report } from './reports';
import { waitFor } from './waiting';

export interface Tool {
  definition: Definition;
  call(args: Record<string, unknown>, deadline: number): Promise<Report>;
}

const askArguments = object({ questions: questionsBody, context: optional(text({ blank: true })) });
const waitArguments = object({ id: text() });

const IF_PENDING = 'If the result has the status "pending", call `wait` with its id.';

function define(name: string, description: string, schema: JsonObject): Definition {
  return { name, description, inputSchema: { ...schema, type: 'object' } };
}

/** The earlier result is a help, and never a reason to lose this one or to overrun. */
async function follow(
  conversation: Conversation,
  id: string,
  deadline: number,
  lookingBack: Promise<Report | undefined>,
): Promise<Report> {
  const earlier = lookingBack.catch(
    (error: unknown) => void conversation.log.warn({ cause: causeOf(error) }, 'Could not look for an earlier call'),
  );
  const report = await waitFor(conversation, id, deadline);
  const tooLate = pause(Math.max(0, deadline - Date.now()), undefined, { ref: false });
  return withEarlier(report, await Promise.race([earlier, tooLate]));
}

function askUser(conversation: Conversation): Tool {
  const description =
    'Ask the user up to 10 questions and wait for the answers. Use it when you need a decision or a fact that only ' +
    'they have. Give a question `options` to choose from, or none for free text; `multiple` allows several. ' +
    `\`context\` tells the user why you ask. ${IF_PENDING}`;
  return {
    definition: define('ask_user', description, askArguments.schema()),
    async call({ questions, context }, deadline) {
      const body = { session_id: conversation.sessionId, questions: readQuestions(questions), context };
      const asked = await conversation.parley.clarifications.create(body as CreateClarification);
      return follow(conversation, asked.id, deadline, earlierAnswer(conversation, asked));
    },
  };
}

function propose(conversation: Conversation, { code, description, input }: ActionDefinition, customer: Customer): Tool {
  const caveat = `This only proposes it, and waits: the customer has to confirm it themselves. ${IF_PENDING}`;
  return {
    definition: define(code, `${description}\n\n${caveat}`, compileInput(input).jsonSchema),
    async call(args, deadline) {
      const body = { session_id: conversation.sessionId, code, arguments: args as JsonObject, customer };
      const action = await conversation.parley.actions.create(body);
      return follow(conversation, action.id, deadline, earlierSuccess(conversation, action));
    },
  };
}

function wait(conversation: Conversation): Tool {
  const description =
    'Go on waiting for a question or an action whose result was "pending". Call it as often as needed.';
  return {
    definition: { ...define('wait', description, waitArguments.schema()), annotations: { readOnlyHint: true } },
    call: async ({ id }, deadline) => waitFor(conversation, parse(waitArguments, { id }).id, deadline),
  };
}

export function toolsFor(conversation: Conversation): Tool[] {
  const { config, customer } = conversation;
  const proposals = (config.actions ?? []).flatMap((action) =>
    customer && isOffered(action, customer.type) ? [propose(conversation, action, customer)] : [],
  );
  return [askUser(conversation), ...proposals, wait(conversation)];
}
