import { LLMock, type ChatCompletionRequest } from '@copilotkit/aimock';

/** Text, tool calls as `[name, arguments]`, or any response that the mock knows, such as `{error, status}`. */
export type ModelReply = string | [string, object | string][] | object;

/** Either the replies in order, the last one repeating, or a function of the request. */
export type ModelScript = ModelReply[] | ((request: ChatCompletionRequest) => ModelReply | Promise<ModelReply>);

export type Model = Awaited<ReturnType<typeof startModel>>;

function toResponse(reply: ModelReply) {
  if (typeof reply === 'string') return { content: reply };
  if (!Array.isArray(reply)) return reply;
  const asText = (input: unknown) => (typeof input === 'string' ? input : JSON.stringify(input));
  return { toolCalls: reply.map(([name, input]) => ({ name, arguments: asText(input) })) };
}

/** An independent mock of the OpenAI and Anthropic APIs on loopback. It shows either's requests in OpenAI's form. */
export async function startModel(script: ModelScript) {
  const requests: ChatCompletionRequest[] = [];
  const mock = new LLMock({ host: '127.0.0.1', port: 0, logLevel: 'silent' });
  mock.on({ predicate: () => true }, async (request) => {
    const index = requests.push(request) - 1;
    const reply = Array.isArray(script) ? script[Math.min(index, script.length - 1)] : await script(request);
    return toResponse(reply) as never;
  });
  await mock.start();
  return {
    baseUrl: `${mock.url}/v1`,
    requests,
    mock,
    /** What the model has been told of its tool calls, in order. */
    toolResults: () =>
      (requests.at(-1)?.messages ?? []).flatMap(({ role, content }) => (role === 'tool' ? [content] : [])),
    close: () => mock.stop(),
  };
}

export async function withModel<T>(script: ModelScript, use: (model: Model) => Promise<T>): Promise<T> {
  const model = await startModel(script);
  try {
    return await use(model);
  } finally {
    await model.close();
  }
}
