export { groupsStopped } from './group';
export { withHeartbeat } from './heartbeat';
export { planOf, runAgent, type RunOptions } from './run';
export { handBack, shouldHandBack } from './missing';
