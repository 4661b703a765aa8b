import * as current from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { eventually } from '../support/parley';

const INFO = { name: 'test', version: '1' };

/** The official clients, each at its default timeout. */
const LINES = {
  current: {
    create: (options) => new current.Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } }, ...options }),
    Transport: current.StreamableHTTPClientTransport,
    call: (client, params, options) => client.callTool(params, options),
  },
  2025: {
    create: () => new Client(INFO),
    Transport: StreamableHTTPClientTransport,
    call: (client, params, options) => client.callTool(params, undefined, options),
  },
};
export const BOTH = Object.keys(LINES);

const open = [];
afterAll(() => Promise.all(open.map((client) => client.close())));

export async function connect(line, url, query, headers = {}, options = {}) {
  const { create, Transport, call } = LINES[line];
  const client = create(options);
  open.push(client);
  await client.connect(
    new Transport(new URL(`${url}/mcp?${new URLSearchParams(query)}`), { requestInit: { headers } }),
  );
  return {
    tools: async () => (await client.listTools()).tools,
    hangUp: () => client.close(),
    /** Gives the report, having checked that a model reads the same in the text. */
    async call(name, args, options) {
      const { content, structuredContent, isError } = await call(client, { name, arguments: args }, options);
      expect(JSON.parse(content[0].text)).toEqual(structuredContent);
      expect(isError).toBe(structuredContent.status === 'error');
      return structuredContent;
    },
  };
}

/** The id of the session's one resource with this status. */
export const idOf = (flow, session_id, status) =>
  eventually(async () => {
    const { items } = await flow.list({ session_id, status });
    expect(items).toHaveLength(1);
    expect(await flow.get(items[0].id)).toMatchObject({ status });
    return items[0].id;
  });
