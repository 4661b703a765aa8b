import type { WorkflowHandle } from '@temporalio/client';
import { cardsId, cardsKey } from '../../temporal/chat-ids';
import type { CreatePause } from '../../domain/actions/pauses';
import { nameOnChannel } from '../../domain/chats/flow';
import type { LinkGrant } from '../../domain/shared/registers';
import type { ChatAddress } from '../../domain/connectors/resources';
import type { Kept } from '../../domain/journal/erasure';
import type { Claim } from '../../domain/shared/claims';
import { eventIdPrefix } from '../../domain/shared/events';
import type { Address } from '../../domain/shared/ids';
import { isRecord } from '../../domain/shared/json';
import type { StartOptions } from '../../domain/shared/record';
import type { Broadcast } from '../../domain/shared/broadcast';
import { sendersIn } from '../facts';
import type { Storage } from '../storage';
import { keepEffect } from './keys';

/* Every place where Parley stores anything, and how an erasure treats it. A test fails for one that is missing here. */

/** A workflow that the journal has a row for. The row says whose it is. */
export interface ResourceHolder {
  is: 'resource';
  /** Asks it to end, so that its waiters and receivers hear of it. */
  end(handle: WorkflowHandle, status: string): Promise<unknown>;
  /** It may list turns that its end would resume. */
  wakesTurns?: true;
  /** The statuses in which it may not be erased. */
  keptWhile?: Record<string, Kept['reason']>;
}

/** Whose data one run holds. It goes as soon as any one of these does. */
export interface Whose {
  resourceId?: string;
  /** The workflow id of its resource. If that was never started, `sessionId` and `subjects` count in its place. */
  ownerId?: string;
  sessionId?: string;
  subjects?: string[];
  /** It has a text of its own, which may be about anybody in its session. */
  hasText?: boolean;
}

/** A workflow with no row of its own. It is found by its session, and read to learn whose it is. */
export interface PartHolder {
  is: 'part';
  whose(run: { input(): Promise<unknown[]>; memo(name: string): Promise<unknown> }): Promise<Whose>;
  /** Which of its runs may name a person who has nothing else in their session. All of those are read. */
  anywhere?: 'all' | 'open';
  /** It acts on its whole session. So it stays until it has done that, and goes once nothing else of the session is left. */
  actsOnSession?: true;
  /** It writes to people about a resource, so it is stopped before that resource ends. Gives its workflow id. */
  speaksFor?(taskQueue: string, resourceId: string): string;
  /** What its workflow ids begin with, if a resource's start names it. It may then be in another session. */
  prefixIn?(options: StartOptions): string | undefined;
  /** Keeps what must outlive the run. Called before the run is queued for deletion, perhaps more than once. */
  beforeDeleting?(storage: Storage, run: Required<Address>): Promise<void>;
}

/** A workflow that a resource starts, under an id that begins with this. */
interface ChildHolder {
  is: 'child';
  prefixOf(firstRunId: string): string;
}

/** `shared`: several people's, and so named in `kept`. `impersonal`: it holds nobody's id or words. */
export type Holder = ResourceHolder | PartHolder | ChildHolder | { is: 'shared' | 'impersonal' };

const CANCELLED: ResourceHolder = { is: 'resource', end: (handle) => handle.cancel() };

/** A run that has continued as new has no body, and its predecessor's state instead. */
function stateIn<State>(options: unknown): State | undefined {
  return (options as StartOptions | undefined)?.carried?.state as State | undefined;
}

export function chatAddressIn([body, options]: unknown[]): ChatAddress | undefined {
  return stateIn<{ address: ChatAddress }>(options)?.address ?? (body as ChatAddress | undefined);
}

export const WORKFLOWS: Record<string, Holder> = {
  parleyClarification: { ...CANCELLED, wakesTurns: true },
  parleyStream: CANCELLED,
  parleySubagent: CANCELLED,
  parleyAction: {
    is: 'resource',
    // A command, which the action can refuse, since a confirmation may have got there first.
    end: (handle, status) => handle.signal(status === 'retryable_failed' ? 'cancel' : 'cancel_unconfirmed', {}),
    wakesTurns: true,
    keptWhile: { executing: 'executing', submitted: 'executing', reconciling: 'in_doubt', unknown_outcome: 'in_doubt' },
  },
  parleyRoom: { is: 'shared' },
  parleyEvent: { is: 'child', prefixOf: eventIdPrefix },
  parleyClaim: {
    is: 'part',
    anywhere: 'open',
    prefixIn: ({ claim }) => claim,
    beforeDeleting: keepEffect,
    async whose(run) {
      const [{ owner, input } = {}] = (await run.input()) as Partial<Claim>[];
      const body = input?.[0] as { session_id?: string; customer?: { id: string } } | undefined;
      return { ownerId: owner, sessionId: body?.session_id, subjects: body?.customer && [body.customer.id] };
    },
  },
  parleySweep: {
    is: 'part',
    anywhere: 'all',
    actsOnSession: true,
    async whose(run) {
      const [{ sessionId, targets = [] } = {}] = (await run.input()) as Partial<Broadcast>[];
      const hasText = targets.some(({ body }) => isRecord(body) && Boolean(body.reason));
      return { sessionId, subjects: targets.flatMap(({ body }) => sendersIn(body)), hasText };
    },
  },
  parleyCards: {
    is: 'part',
    speaksFor: (taskQueue, resourceId) => cardsId(cardsKey(taskQueue, resourceId)),
    async whose(run) {
      const [body, options] = await run.input();
      return stateIn<Whose>(options) ?? { resourceId: isRecord(body) ? (body.resource_id as string) : undefined };
    },
  },
  parleyLink: {
    is: 'part',
    anywhere: 'all',
    async whose(run) {
      const grant = (await run.memo('link')) as LinkGrant | undefined;
      return { resourceId: grant?.resourceId, subjects: grant && [grant.subject] };
    },
  },
  parleyChat: {
    is: 'part',
    async whose(run) {
      const address = chatAddressIn(await run.input());
      return { sessionId: address && nameOnChannel(address.channel, address.chat) };
    },
  },
  parleyPause: {
    is: 'part',
    anywhere: 'all',
    async whose(run) {
      const said = (await run.memo('pause')) as CreatePause | undefined;
      return { subjects: said && [said.by] };
    },
  },
  parleyPauses: { is: 'impersonal' },
  parleyChannelState: { is: 'impersonal' },
  parleyUnlisted: { is: 'impersonal' },
  parleyMark: { is: 'impersonal' },
};

export function holdersThatAre<Kind extends Holder['is']>(kind: Kind): [string, Extract<Holder, { is: Kind }>][] {
  return Object.entries(WORKFLOWS).filter(([, { is }]) => is === kind) as [string, Extract<Holder, { is: Kind }>][];
}

/**
 * - `deletedBy`: the rows in which this column has an erased resource's id are deleted.
 * - `blanked`: rows stay, and lose whatever is personal.
 * - `owned`: a customer's or a session's own budgets are deleted. Those that everybody shares name nobody, and stay.
 * - `shared`: a room's, which `kept` names.
 * - `impersonal`: only Parley's own ids, hashes, counts and times.
 */
export const TABLES: Record<string, { deletedBy: string } | 'blanked' | 'owned' | 'shared' | 'impersonal'> = {
  parley_journal_events: { deletedBy: 'resource_id' },
  parley_journal_people: { deletedBy: 'resource_id' },
  // On SQLite, triggers pass this on to the tables of `parley_journal_index`.
  parley_journal_terms: { deletedBy: 'resource_id' },
  parley_grants: { deletedBy: 'action_id' },
  parley_agent_states: { deletedBy: 'owner_id' },
  parley_journal_resources: 'blanked',
  parley_room_events: 'blanked',
  parley_erasures: 'blanked',
  parley_budgets: 'owned',
  parley_charges: 'owned',
  parley_rooms: 'shared',
  parley_room_receipts: 'shared',
  parley_room_pauses: 'shared',
  parley_room_calls: 'shared',
  parley_room_attempts: 'impersonal',
  parley_journal_heads: 'impersonal',
  parley_journal_sweeps: 'impersonal',
  parley_journal_counts: 'impersonal',
  parley_journal_tallies: 'impersonal',
  parley_journal_unread: 'impersonal',
  parley_journal_nudges: 'impersonal',
  parley_erasure_runs: 'impersonal',
  parley_erased_keys: 'impersonal',
  parley_revocations: 'impersonal',
  parley_recounts: 'impersonal',
  parley_namespace: 'impersonal',
  parley_migrations: 'impersonal',
  parley_schema_migrations: 'impersonal',
  parley_schema_lock: 'impersonal',
};
