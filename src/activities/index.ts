import { actionService } from './actions';
import { limitService } from './actions/limits';
import { roomService } from './rooms';
import { gateOf } from './rooms/gate';
import { sharedService } from './shell';
import type { Service, ServiceContext } from './worker/service';
import { terminationService } from './events/terminations';
import { stepService } from './steps';
import { streamService } from './streams';
import { subagentService } from './subagents';

export function createServices(context: ServiceContext): Service[] {
  const gate = gateOf(context);
  return [
    sharedService(context),
    actionService(context),
    limitService(context),
    roomService(context, gate),
    streamService(context),
    subagentService(context, gate),
    stepService(context),
    terminationService(context),
  ];
}
