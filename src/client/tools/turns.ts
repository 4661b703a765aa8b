import { badRequest } from '../../domain/shared/errors';
import type { FlowTypes } from '../../domain/shared/flow';
import { fold } from '../../domain/shared/text';
import { hash } from '../../temporal/hash';
import { readNote, writeNote } from '../../temporal/notes';
import type { Reading } from '../../temporal/reading';
import type { ClientContext } from '../context';
import type { Resources } from '../resources/resources';

/*
 * A turn is everything that an agent does for one user message. The turn's calls to one tool are numbered from 0, and
 * each is created under an idempotency key made of the turn, the tool and that number. The resources are therefore the
 * turn's only record: any process can find them again, with no database and no list index that might lag.
 */

function wordsOf(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(wordsOf);
  if (typeof value !== 'string' && typeof value !== 'number') return [];
  // Chinese and Japanese have no spaces, so each of their characters counts as a word.
  return fold(String(value)).match(/\p{Ideographic}|[^\s\p{P}\p{Ideographic}]+/gu) ?? [];
}

/** The share of their words that two values have in common, from 0 to 1. */
function likeness(first: unknown, second: unknown): number {
  const [ours, theirs] = [new Set(wordsOf(first)), new Set(wordsOf(second))];
  const shared = [...ours].filter((word) => theirs.has(word)).length;
  return shared === 0 ? 0 : shared / (ours.size + theirs.size - shared);
}

/** The earlier call that a reworded one most likely stands for: the closest in words, or else the oldest. */
function closestCall<Call>(wording: unknown, calls: Call[], wordingOf: (call: Call) => unknown): Call | undefined {
  const scores = calls.map((call) => likeness(wording, wordingOf(call)));
  return calls[scores.indexOf(Math.max(...scores))];
}

/*
 * A call that joins an earlier turn's open proposal starts no workflow of its own, so a restart could not find it. It
 * leaves a note instead. The notes of one turn and tool, which `calls` names, are numbered from 0.
 */

const noteName = (calls: string, number: number): string => `${calls}_joined_${number}`;

/** A number that a parallel call has taken is passed over. */
async function noteJoin(context: ClientContext, calls: string, workflowId: string): Promise<void> {
  const about = `a tool call that joined ${workflowId}`;
  let number = 0;
  while ((await writeNote(context, noteName(calls, number), workflowId, about)) !== workflowId) number++;
}

/** The workflow ids of the resources that these calls joined. */
async function findJoins(context: ClientContext, calls: string): Promise<string[]> {
  for (const joins: string[] = []; ;) {
    const workflowId = await readNote(context, noteName(calls, joins.length));
    if (workflowId === undefined) return joins;
    joins.push(workflowId);
  }
}

const MAX_CALLS_IN_A_TURN = 50;

export interface TurnCall<T extends FlowTypes> {
  sessionId: string;
  turnId: string;
  /** Names the tool. For an action, it names the customer too. */
  tool: string[];
  /** The resources that this run of the agent knows of. Undefined turns recovery off. */
  seen: string[] | undefined;
  isSameAs(earlier: Reading<T>): boolean;
  /** True if the same call, which this run has made before, is now meant afresh. */
  isSpent?(earlier: Reading<T>): Promise<boolean>;
  /** What this call says, and what an earlier one said. They are compared to choose which call to recover. */
  wording: unknown;
  wordingOf(earlier: T['resource']): unknown;
  create(idempotencyKey: string): Promise<T['resource']>;
}

export interface Started<Resource> {
  resource: Resource;
  recovered: boolean;
  /** True if this run has had the resource's result, or may have for all that is known. */
  repeated?: boolean;
}

/** Gives the resource that the same call made, or else one that this run has not seen, or else a new one. */
export async function startInTurn<T extends FlowTypes>(
  resources: Resources<T>,
  call: TurnCall<T>,
): Promise<Started<T['resource']>> {
  const { sessionId, seen } = call;
  const { context } = resources;
  const calls = resources.workflowIdFor('turn', sessionId, call.turnId, call.tool);
  const unseen: T['resource'][] = [];
  const noteIfUnseen = ({ resource }: Reading<T>): void => {
    if (seen && !seen.includes(resource.id)) unseen.push(resource);
  };
  const standsFor = async (earlier: Reading<T>): Promise<boolean> =>
    call.isSameAs(earlier) && !(await call.isSpent?.(earlier));
  const again = async ({ resource }: Reading<T>): Promise<Started<T['resource']>> => {
    await resources.existing(resource);
    return { resource, recovered: false, repeated: seen?.includes(resource.id) ?? true };
  };

  const numbered = (number: number): { idempotencyKey: string; workflowId: string } => {
    const idempotencyKey = `turn_${hash(call.turnId, call.tool, number)}`;
    return { idempotencyKey, workflowId: resources.plan(null, { idempotencyKey, sessionId }).workflowId };
  };

  const [joins, first] = await Promise.all([
    findJoins(context, calls),
    resources.find({ workflowId: numbered(0).workflowId }),
  ]);
  for (const workflowId of joins) {
    const joined = await resources.find({ workflowId });
    if (joined && (await standsFor(joined))) return again(joined);
    if (joined) noteIfUnseen(joined);
  }
  for (let number = 0; number < MAX_CALLS_IN_A_TURN; number++) {
    const { idempotencyKey, workflowId } = numbered(number);
    let earlier = number === 0 ? first : await resources.find({ workflowId });
    if (!earlier) {
      const recovered = closestCall(call.wording, unseen, (resource) => call.wordingOf(resource));
      if (recovered) return { resource: await resources.existing(recovered), recovered: true };
      try {
        const resource = await call.create(idempotencyKey);
        if (resource.workflow_id !== workflowId) await noteJoin(context, calls, resource.workflow_id);
        return { resource, recovered: false };
      } catch (error) {
        // Another call may have taken this number in the meantime.
        earlier = await resources.find({ workflowId });
        if (!earlier) throw error;
      }
    }
    if (await standsFor(earlier)) return again(earlier);
    noteIfUnseen(earlier);
  }
  const message = `has already made ${MAX_CALLS_IN_A_TURN} different calls to this tool, which is the limit`;
  throw badRequest('turn_id', message);
}
