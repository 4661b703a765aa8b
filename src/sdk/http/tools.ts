import { isRepeatedAction, withEarlier } from '../../domain/calls/repeats';
import type { ToolResult } from '../../domain/tools/types';
import { Collection } from './collection';
import type { ToolMethods } from '../../domain/methods/interface';
import { isNotPending } from './outcomes';
import type { Transport } from './transport';

export function toolMethods(transport: Transport): ToolMethods {
  const routes = new Collection(transport, '/v1/tools');
  return {
    list: routes.list(),
    async call(name, body, options = {}) {
      const waitUntil = Date.now() + (options.waitS ?? 0) * 1000;
      const result = await routes.command<ToolResult>('', () => true)(name, body, options);
      const waitS = (waitUntil - Date.now()) / 1000;
      if (result.status !== 'pending' || waitS <= 0 || result.suspended || isRepeatedAction(result)) return result;
      // The rest of a long wait is left to the `wait` tool, which starts nothing.
      const rest = { session_id: body.session_id, arguments: { id: result.id }, recovered: result.recovered };
      const last = await routes.command<ToolResult>('', isNotPending)('wait', rest, { ...options, waitS });
      return withEarlier(last, result.earlier);
    },
  };
}
