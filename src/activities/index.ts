import { actionService } from './actions';
import { roomService } from './rooms';
import { sharedService } from './shared';
import type { Service, ServiceContext } from './shared/service';
import { streamService } from './streams';
import { subagentService } from './subagents';

export function createServices(context: ServiceContext): Service[] {
  return [sharedService, actionService, roomService, streamService, subagentService].map((create) => create(context));
}
