import { actionService } from './actions';
import { roomService } from './rooms';
import { sharedService } from './shared';
import type { Service, ServiceContext } from './shared/service';
import { terminationService } from './shared/terminations';
import { stepService } from './steps';
import { streamService } from './streams';
import { subagentService } from './subagents';

export function createServices(context: ServiceContext): Service[] {
  const services = [
    sharedService,
    actionService,
    roomService,
    streamService,
    subagentService,
    stepService,
    terminationService,
  ];
  return services.map((create) => create(context));
}
