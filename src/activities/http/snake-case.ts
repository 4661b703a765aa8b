/**
 * A hook's context as it goes on the wire. Only the outer keys change, since what lies below them is the host's own
 * data. The abort signal stays behind: the call ending is how a host learns of it.
 */
export function snakeCase(ctx: object): Record<string, unknown> {
  const sendable = Object.entries(ctx).filter(([, value]) => !(value instanceof AbortSignal));
  return Object.fromEntries(sendable.map(([key, value]) => [key.replace(/[A-Z]/g, '_$&').toLowerCase(), value]));
}
