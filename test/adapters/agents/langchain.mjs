import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { AIMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { Command, MemorySaver } from '@langchain/langgraph';
import { createAgent, createMiddleware, humanInTheLoopMiddleware, tool } from 'langchain';
import { parleyTools } from 'temporal-parley/langchain';

/** LangGraph's own checkpointer, kept in a file so that it outlives a kill. */
class FileSaver extends MemorySaver {
  constructor(file) {
    super();
    this.file = file;
    if (existsSync(file)) Object.assign(this, deserialize(readFileSync(file)));
  }

  async put(...args) {
    return this.save(await super.put(...args));
  }

  async putWrites(...args) {
    return this.save(await super.putWrites(...args));
  }

  save(result) {
    writeFileSync(`${this.file}.new`, serialize({ storage: this.storage, writes: this.writes }));
    renameSync(`${this.file}.new`, this.file);
    return result;
  }
}

/** The fake model cannot wait, so a middleware queues each of its replies just before it is called. */
function scripted(next) {
  const model = fakeModel();
  const script = createMiddleware({
    name: 'Script',
    async wrapModelCall(request, handler) {
      const { messages } = request;
      const sinceAsked = messages.slice(messages.findLastIndex(({ type }) => type === 'human'));
      const call = await next(
        sinceAsked.filter(({ type }) => type === 'tool').map(({ content }) => JSON.parse(content)),
      );
      const tool_calls = call ? [{ ...call, id: crypto.randomUUID(), type: 'tool_call' }] : [];
      return handler({ ...request, model: fakeModel().respond(new AIMessage({ content: 'Done', tool_calls })) });
    },
  });
  return { model, middleware: [script] };
}

const INPUT = { messages: [{ role: 'user', content: 'I want a refund' }] };

export async function runAgent({ parley, options, next, resume }) {
  const tools = await parleyTools(parley, options);
  const agent = createAgent({ ...scripted(next), tools, checkpointer: new FileSaver(options.sessionId) });
  await agent.invoke(resume ? null : INPUT, { configurable: { thread_id: options.sessionId }, durability: 'sync' });
}

/** Pauses at LangChain's own approval, and gives the function that resumes the approved run. */
export async function pauseForApproval({ refund, next }) {
  const { model, middleware } = scripted(next);
  const agent = createAgent({
    model,
    tools: [tool(refund, { name: 'refund', description: 'Refund', schema: { type: 'object' } })],
    middleware: [...middleware, humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
    checkpointer: new MemorySaver(),
  });
  const config = { configurable: { thread_id: 'control' } };
  await agent.invoke(INPUT, config);
  return () => agent.invoke(new Command({ resume: { decisions: [{ type: 'approve' }] } }), config);
}
