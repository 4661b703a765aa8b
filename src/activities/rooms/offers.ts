import { statusOf, type ParleyClient } from '../../client';
import { cameFromChat } from '../../client/connectors';
import { namesOf } from '../../client/groups';
import { offerReply } from '../../client/replies';
import type { ParleyConfig } from '../../config';
import type { Action } from '../../domain/actions/resource';
import { awaitsOnlyOthers, isWaitingFor } from '../../domain/approvals/audience';
import type { Clarification } from '../../domain/clarifications/resource';
import type { MessageEvent } from '../../domain/rooms/log';
import { mentioned, withoutMention } from '../../domain/rooms/mentions';
import type { OfferReport } from '../../domain/rooms/posts';
import type { OfferInput } from '../../domain/rooms/tasks';
import { timestamp } from '../../domain/shared/time';
import { isPermanentRefusal, notJudgedYet, readRequested } from '../agents/requests';

type Target = OfferInput['targets'][number];

/** Offers a person's message to what its thread waits for. Safe to repeat: a second try gives the first one's answer. */
export class Offers {
  constructor(
    private readonly parley: () => ParleyClient,
    private readonly config: ParleyConfig,
  ) {}

  async offer(input: OfferInput, message: MessageEvent | undefined): Promise<OfferReport> {
    const report = { kind: 'offered' as const, seq: input.seq, decided: false, withStaff: [] };
    const by = message?.actor.id;
    if (!by) return report;
    const offeredByChat = message.kind === 'message.user' && cameFromChat(input.roomId, message.payload.metadata);
    const target = offeredByChat ? undefined : await this.choose(input.targets, message.payload.text, by);
    if (target && (await this.decides(target, message, input.at))) return { ...report, decided: true };
    const resources = await this.read(input.targets);
    return {
      ...report,
      withStaff: resources
        .filter((resource) => 'code' in resource && awaitsOnlyOthers(resource, by))
        .map(({ id }) => id),
    };
  }

  /**
   * The one request that the message can be meant for, by its mention or by who wrote it. Undefined if that is in
   * doubt.
   */
  private async choose(all: Target[], text: string, by: string): Promise<Target | undefined> {
    const addressed = mentioned(
      text,
      all.map(({ member }) => member),
    );
    const targets =
      addressed.length > 0 ? all.filter(({ member }) => addressed.some(({ handle }) => handle === member.handle)) : all;
    if (targets.length === 1) return targets[0];
    const names = await namesOf(this.config, by);
    const [only, other] = (await this.read(targets)).filter((resource) => isWaitingFor(resource, by, names));
    return other ? undefined : targets.find(({ id }) => id === only?.id);
  }

  private async decides(
    { id, member }: Target,
    { event_id, actor, payload }: MessageEvent,
    at: number,
  ): Promise<boolean> {
    const text = withoutMention(payload.text, member);
    if (text === '') return false;
    try {
      const outcome = await offerReply(
        this.parley(),
        id,
        { text, by: actor.id, received_at: timestamp(at) },
        { idempotencyKey: event_id },
      );
      if (statusOf(outcome) === 202) throw notJudgedYet();
      return outcome.decision !== 'unclear' && outcome.decision !== 'none';
    } catch (error) {
      if (isPermanentRefusal(error)) return false;
      throw error;
    }
  }

  /** Leaves out any that Temporal no longer has. */
  private async read(targets: Target[]): Promise<(Action | Clarification)[]> {
    const reads = targets.map(({ id }) =>
      readRequested(this.parley(), id).catch((error: unknown) => {
        if (!isPermanentRefusal(error)) throw error;
        return [];
      }),
    );
    return (await Promise.all(reads)).flat();
  }
}
