/* What a model is offered and told, for MCP, REST, the framework adapters and model agents alike. */
export { readActionArguments } from './arguments';
export { actionNamed, actionTool, askUserTool, waitTool } from './definitions';
export { readAskArguments } from './questions';
export { actionResult, clarificationResult, refusalResult } from '../domain/tools/results';
export type { ToolCall, ToolDefinition, ToolQuery, ToolResult } from '../domain/tools/types';
