import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { parleyTools } from 'temporal-parley/ai-sdk';

// AI_SDK_FOLDER names a folder where another version of the SDK is installed.
const folder = process.env.AI_SDK_FOLDER;
const load = (name) => import(folder ? pathToFileURL(createRequire(`${folder}/`).resolve(name)) : name);
const { generateText, jsonSchema, stepCountIs } = await load('ai');
const mocks = await load('ai/test');
const MockModel = mocks.MockLanguageModelV4 ?? mocks.MockLanguageModelV3;

function scripted(next) {
  return new MockModel({
    async doGenerate({ prompt }) {
      const parts = prompt.filter(({ role }) => role === 'tool').flatMap(({ content }) => content);
      const call = await next(parts.map(({ output }) => output?.value));
      const content = call
        ? { type: 'tool-call', toolCallId: crypto.randomUUID(), toolName: call.name, input: JSON.stringify(call.args) }
        : { type: 'text', text: 'Done' };
      const finishReason = { unified: call ? 'tool-calls' : 'stop' };
      return { content: [content], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
    },
  });
}

export async function runAgent({ parley, options, next }) {
  const tools = await parleyTools(parley, options);
  await generateText({ model: scripted(next), tools, prompt: 'I want a refund', stopWhen: stepCountIs(8) });
}

/** Pauses at the SDK's own approval, and gives the function that resumes the approved run. */
export async function pauseForApproval({ refund, next }) {
  const tools = { refund: { inputSchema: jsonSchema({ type: 'object' }), needsApproval: true, execute: refund } };
  const asked = { role: 'user', content: 'I want a refund' };
  const paused = await generateText({ model: scripted(next), tools, messages: [asked] });
  const { approvalId } = paused.content.find(({ type }) => type === 'tool-approval-request');
  const approval = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] };
  const saved = JSON.stringify([asked, ...paused.response.messages, approval]);
  return () => generateText({ model: scripted(next), tools, messages: JSON.parse(saved) });
}
