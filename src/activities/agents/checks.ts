import type { ParleyConfig } from '../../config';
import { findAction, isOffered } from '../../config/action-form';
import type { AgentDefinition, ChildAgent } from '../../config/agents';
import { MAX_ARGUMENT_BYTES, MAX_METADATA_BYTES } from '../../domain/actions/bodies';
import type { Customer } from '../../domain/actions/resource';
import { createClarificationBody, MAX_REQUEST_BYTES } from '../../domain/clarifications/bodies';
import { badRequest, forbidden, invalid, ParleyError } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import { identifier, jsonObject, object, optional, parse } from '../../domain/shared/shape';
import type { RawPause } from '../../domain/subagents/agents';
import type { AgentRequest } from '../../domain/subagents/pauses';
import { ASK_TOOL, toolsFor, type RequestTool } from '../../domain/subagents/protocol';
import { roundedNumbersIn } from '../../json';
import { actionTool, askUserTool } from '../../tools/definitions';
import { readActionArguments } from '../../tools/arguments';
import { readAskArguments } from '../../tools/questions';

/* What an agent may ask and propose. The session and the customer are never the agent's choice. */

const askBody = object({ ask: jsonObject(2 * MAX_REQUEST_BYTES) });
const proposeBody = object({
  propose: object({
    code: identifier,
    arguments: optional(jsonObject(MAX_ARGUMENT_BYTES)),
    metadata: optional(jsonObject(MAX_METADATA_BYTES)),
  }),
});

/** The tools by which a model asks and proposes. `asked` is a run's `tools`, which can only narrow them. */
export function requestToolsOf(
  config: ParleyConfig,
  agent: ChildAgent,
  customer: Customer | undefined,
  asked: readonly string[] | undefined,
): RequestTool[] {
  const proposals = (agent.actions ?? []).flatMap((code) => {
    const action = findAction(config, code);
    return action && customer && isOffered(action, customer.type) ? { ...actionTool(config, action), code } : [];
  });
  return [
    ...(toolsFor(agent.tools, asked).includes(ASK_TOOL) ? [askUserTool()] : []),
    ...proposals.filter(({ name, code }) => !asked || asked.includes(name) || asked.includes(code)),
  ];
}

function readAsk({ request, fromModel }: RawPause, customer: Customer | undefined): AgentRequest {
  if (fromModel) return { ask: { ...readAskArguments(request.ask), customer } };
  const { ask } = parse(askBody, JSON.parse(JSON.stringify(request)));
  const chosen = ['session_id', 'customer'].find((field) => field in ask);
  if (chosen) throw badRequest(`ask.${chosen}`, 'must be left out');
  const { session_id: _session, ...body } = parse(createClarificationBody, { ...ask, session_id: 'any' });
  return { ask: { ...body, customer } };
}

function readPropose(
  config: ParleyConfig,
  { actions = [] }: AgentDefinition,
  { request, fromModel }: RawPause,
  customer: Customer | undefined,
): AgentRequest {
  let given = JSON.parse(JSON.stringify(request.propose)) as unknown;
  const written = isRecord(given) ? (given.arguments ?? {}) : {};
  const rounded = roundedNumbersIn(
    fromModel && typeof written === 'string' ? written : JSON.stringify(written),
    'arguments',
  );
  if (rounded.length > 0) throw new ParleyError(invalid(rounded));
  if (fromModel && isRecord(given) && typeof given.code === 'string') {
    const action = findAction(config, given.code);
    if (action) given = { ...given, arguments: readActionArguments(action, given.arguments) };
  }
  const { propose } = parse(proposeBody, { propose: given });
  if (!actions.includes(propose.code)) {
    const message = `This agent may not propose "${propose.code}". It may propose: ${actions.join(', ') || 'nothing'}.`;
    throw forbidden(message);
  }
  if (!customer) {
    const message =
      'There is no customer to confirm it. A run needs a `customer`, and a discussion must be begun by a person.';
    throw forbidden(message);
  }
  return { propose: { ...propose, arguments: propose.arguments ?? {}, customer } };
}

/** The request as it will be made, or the refusal that the agent gets as its outcome. */
export function checkRequest(
  config: ParleyConfig,
  agent: AgentDefinition,
  pause: RawPause,
  customer: Customer | undefined,
): AgentRequest {
  const { request } = pause;
  if ('ask' in request && 'propose' in request)
    return { refusal: invalid([{ path: '', message: 'must have ask or propose, not both' }]) };
  try {
    return 'ask' in request ? readAsk(pause, customer) : readPropose(config, agent, pause, customer);
  } catch (error) {
    if (error instanceof ParleyError) return { refusal: { code: error.code, message: error.message } };
    return { refusal: invalid([{ path: '', message: `must be JSON (${causeOf(error)})` }]) };
  }
}
