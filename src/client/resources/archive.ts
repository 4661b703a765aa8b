import { keyWasErased } from '../../domain/shared/errors';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import type { Journal } from '../../journal/journal';
import type { AnyFlow } from '../../temporal/flows';
import type { Start } from './start';

/** What the journal remembers of one flow's resources once Temporal has forgotten them. With no journal, nothing. */
export class Archive<T extends FlowTypes> {
  private readonly flow: AnyFlow;

  constructor(
    private readonly journal: Journal | undefined,
    flow: Flow<T>,
  ) {
    this.flow = flow as unknown as AnyFlow;
  }

  async find(id: string): Promise<{ resource: T['resource'] } | undefined> {
    // A room has its own archive, beside its log.
    const resource = this.flow.name === 'room' ? undefined : await this.journal?.find(this.flow, id);
    return resource && { resource };
  }

  /** What an earlier create under the same `Idempotency-Key` made. Throws a 410 if that has been erased. */
  async findByKey(
    { keyed, workflowId }: Start,
    { mustBeSure = false } = {},
  ): Promise<{ resource: T['resource']; digest: string | null } | 'away' | undefined> {
    const found = keyed ? await this.journal?.findByKey(this.flow, workflowId, mustBeSure) : undefined;
    if (!found || found === 'away') return found;
    if (!found.resource) throw keyWasErased();
    return { resource: found.resource, digest: found.digest };
  }
}
