import { Agent, run, RunState, setTracingDisabled, tool } from '@openai/agents';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing';
import { parleyTools } from 'temporal-parley/openai-agents';

setTracingDisabled(true);

function scripted(next) {
  const step = modelResponder(async ({ request }) => {
    const outputs = [request.input].flat().filter(({ type }) => type === 'function_call_result');
    const call = await next(outputs.map(({ output }) => JSON.parse(output.text)));
    return [call ? functionCall(call.name, call.args, { callId: crypto.randomUUID() }) : assistantMessage('Done')];
  });
  return new ScriptedModel(Array(8).fill(step));
}

export async function runAgent({ parley, options, next }) {
  const tools = await parleyTools(parley, options);
  await run(new Agent({ name: 'Support', model: scripted(next), tools }), 'I want a refund');
}

/** Pauses at the SDK's own approval, and gives the function that resumes the approved run. */
export async function pauseForApproval({ refund, next }) {
  const parameters = { type: 'object', properties: {}, required: [], additionalProperties: false };
  const tools = [tool({ name: 'refund', description: 'Refund', parameters, needsApproval: true, execute: refund })];
  const agent = new Agent({ name: 'Support', model: scripted(next), tools });
  const { state, interruptions } = await run(agent, 'I want a refund');
  state.approve(interruptions[0]);
  const saved = state.toString();
  return async () => run(agent, await RunState.fromString(agent, saved));
}
