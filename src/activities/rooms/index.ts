import type { Service, ServiceContext } from '../shared/service';

export function roomService(_context: ServiceContext): Service {
  return { activities: {} };
}
