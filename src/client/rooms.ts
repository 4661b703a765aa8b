import type { ClientContext } from './shared/context';

export class Rooms {
  constructor(readonly context: ClientContext) {}
}
