/* How the API and the gateway read a request's headers. */

/** Where proxies and tunnels name the client, besides the standard `Forwarded`. */
export const CLIENT_ADDRESS_HEADER = /(^|-)(forwarded-for|(real|client|connecting)-ip(v6)?|external-address)$/;

type IncomingHeaders = Record<string, string | string[] | undefined>;

/** Node reads a header's bytes as Latin-1, but text in another script arrives as UTF-8. */
export function headerText(headers: IncomingHeaders, name: string): string | undefined {
  const header = headers[name.toLowerCase()];
  if (typeof header !== 'string') return undefined;
  const bytes = Uint8Array.from(header, (character) => character.charCodeAt(0));
  const utf8 = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  return utf8.includes('\uFFFD') ? header : utf8;
}

export function bearerIn({ authorization = '' }: { authorization?: string }): string | undefined {
  return /^Bearer +(.+)$/i.exec(authorization)?.[1];
}

/** MCP's SDK is shown the protocol's own headers, and no credential. */
export function mcpHeaders(headers: IncomingHeaders): [string, string][] {
  return Object.entries(headers)
    .filter(([name]) => /^(accept$|content-type$|mcp-)/.test(name))
    .map(([name, value]) => [name, String(value)]);
}
