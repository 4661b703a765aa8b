import type { ClientContext } from './shared/context';

export class Subagents {
  constructor(readonly context: ClientContext) {}
}
