import type { ClientContext } from './shared/context';

export class Streams {
  constructor(readonly context: ClientContext) {}
}

export class Channels {
  constructor(readonly context: ClientContext) {}
}
