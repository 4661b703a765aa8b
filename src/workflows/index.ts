export { parleyAction } from './actions';
export { parleyClarification } from './clarifications';
export * from './rooms';
export * from './streams';
export * from './subagents';
export { parleyClaim } from './shared/claim';
export { parleyEvent } from './shared/event';
export { parleySweep } from './shared/sweep';
