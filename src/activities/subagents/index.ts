import type { Service, ServiceContext } from '../shared/service';

export function subagentService(_context: ServiceContext): Service {
  return { activities: {} };
}
