import type { Service, ServiceContext } from '../shared/service';

export function streamService(_context: ServiceContext): Service {
  return { activities: {} };
}
