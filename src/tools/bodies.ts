import { callerFields, MAX_METADATA_BYTES } from '../domain/actions/bodies';
import { flag, identifier, jsonObject, list, object, optional, refine, text, type Shape } from '../domain/shared/shape';
import type { ToolCall, ToolQuery } from '../domain/tools/types';

/** Whatever the model wrote. A fault in it becomes a result for the model, so it must not fail the request. */
const modelArguments: Shape<unknown> = {
  read: (value) => value,
  schema: () => ({ description: "The tool's arguments, as an object or as JSON text" }),
};

export const toolQuery: Shape<ToolQuery> = refine(
  object({ customer_id: optional(identifier), customer_type: optional(identifier) }),
  (query) =>
    query.customer_type !== undefined && query.customer_id === undefined && 'needs customer_id with customer_type',
);

export const toolCallBody: Shape<ToolCall> = object({
  session_id: identifier,
  customer: optional(object({ id: identifier, type: optional(identifier) })),
  arguments: optional(modelArguments),
  turn_id: optional(identifier),
  seen: optional(list(text({ max: 2000 }), { max: 1000 })),
  recovered: optional(flag),
  caller: optional(object({ ...callerFields, metadata: optional(jsonObject(MAX_METADATA_BYTES)) })),
});
