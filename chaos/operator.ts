import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { temporal as proto } from '@temporalio/proto';
import { SESSION_ATTRIBUTE } from '../src/domain/shared/record';
import type { Interference } from './checks/check';
import { Random } from './random';
import type { Operation } from './schedule';

interface Target {
  workflowId: string;
  type: string;
  session?: string;
}

const CLAIM = 'parleyClaim';
const SESSION = { name: SESSION_ATTRIBUTE, type: 'KEYWORD' } as const;
/** How many workflows one operation that is no batch strikes. */
const SINGLY = 4;
const REASON = 'The chaos run';
const RETRY_MS = 500;
const BATCH_RUNNING = proto.api.enums.v1.BatchOperationState.BATCH_OPERATION_STATE_RUNNING;
/** The gRPC status of a batch that was started by a request whose reply was lost. */
const ALREADY_EXISTS = 6;
const NOT_FOUND = 5;
const LONGEST_OUTAGE_MS = 90_000;

/** Commands that would change their workflow if they could be read. */
const SIGNALS: Record<string, string[]> = {
  parleyClarification: ['answer', 'decline', 'cancel'],
  parleyAction: ['confirm', 'decline', 'cancel', 'resolve'],
  parleyRoom: ['post', 'stop', 'close'],
  parleyStream: ['finish', 'stop'],
  parleySubagent: ['cancel'],
  parleyCards: ['refresh', 'found'],
};
const UNDECODABLE = [
  { metadata: { encoding: Buffer.from('text/plain') }, data: Buffer.from('yes') },
  { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{"by": ') },
  { metadata: { encoding: Buffer.from('binary/encrypted') }, data: Buffer.from([0xff, 0x00]) },
  { data: Buffer.from('{}') },
];

/** A careless operator of the run's own Temporal server, who does one thing at a time. */
export class Operator {
  /** One entry for each workflow struck, such as `terminate in a batch`. */
  readonly strikes: string[] = [];
  /** Resolves when every operation so far has taken effect. */
  idle: Promise<void> = Promise.resolve();
  private readonly ended = new Map<string, Interference>();
  private readonly disturbed = new Set<string>();

  constructor(
    private readonly temporal: Client,
    private readonly seed: number,
    private readonly log: (line: string) => void,
  ) {}

  /** Whether, and from when, the operator tried to end this workflow. It is noted before Temporal is asked. */
  interferenceWith(workflowId: string): Interference | undefined {
    return this.ended.get(workflowId);
  }

  /** Whether the operator tried to end any workflow of this session. A claim does not count. */
  hasDisturbed(session: string): boolean {
    return this.disturbed.has(session);
  }

  /** Whether the operator tried to end any workflow whose id begins like this. */
  hasEndedAny(prefix: string): boolean {
    return [...this.ended.keys()].some((workflowId) => workflowId.startsWith(prefix));
  }

  perform(operation: Operation): void {
    this.idle = this.idle.then(() => this.strike(operation));
    // Whoever awaits `idle` gets the failure.
    this.idle.catch(() => undefined);
  }

  private async strike({ index, verb, targets: kind, batch }: Operation): Promise<void> {
    const random = new Random(this.seed, 'operator', index);
    const open = await insist(() => this.openWorkflows());
    const candidates = choose(open, kind, random);
    const targets = batch ? candidates : evenlyByType(candidates, random);
    for (const { workflowId, type, session } of targets) {
      this.strikes.push(`${verb}${batch ? ' in a batch' : ''}`);
      if (verb === 'garble') continue;
      if (session !== undefined && type !== CLAIM) this.disturbed.add(session);
      const earlier = this.ended.get(workflowId);
      this.ended.set(workflowId, {
        at: earlier?.at ?? Date.now(),
        terminated: earlier?.terminated || verb === 'terminate',
      });
    }
    this.log(`${verb}${batch ? ' in a batch' : ''}: ${targets.map(({ workflowId }) => workflowId).join(' ')}`);

    if (batch && verb !== 'garble') return this.runBatch(verb, targets);
    for (const target of targets) {
      const handle = this.temporal.workflow.getHandle(target.workflowId);
      const acts = {
        cancel: () => handle.cancel(),
        terminate: () => handle.terminate(REASON),
        garble: () => this.sendUndecodable(target, random),
      };
      await insist(() => acts[verb]().catch(ignoreClosed));
    }
  }

  private async openWorkflows(): Promise<Target[]> {
    const open: Target[] = [];
    const query = 'ExecutionStatus = "Running" AND WorkflowType STARTS_WITH "parley"';
    for await (const { workflowId, type, typedSearchAttributes } of this.temporal.workflow.list({ query })) {
      open.push({ workflowId, type, session: typedSearchAttributes.get(SESSION) });
    }
    return open;
  }

  private async sendUndecodable({ workflowId, type }: Target, random: Random): Promise<void> {
    await this.temporal.workflowService.signalWorkflowExecution({
      namespace: this.temporal.options.namespace,
      workflowExecution: { workflowId },
      signalName: random.pick(SIGNALS[type] ?? ['release']),
      input: { payloads: [random.pick(UNDECODABLE)] },
    });
  }

  /** It names its workflows, so that the checks know which ones it struck. */
  private async runBatch(verb: 'cancel' | 'terminate', targets: Target[]): Promise<void> {
    if (targets.length === 0) return;
    const service = this.temporal.workflowService;
    const job = { namespace: this.temporal.options.namespace, jobId: randomUUID() };
    const request = {
      ...job,
      reason: REASON,
      executions: targets.map(({ workflowId }) => ({ workflowId })),
      ...(verb === 'cancel' ? { cancellationOperation: {} } : { terminationOperation: {} }),
    };
    await insist(() =>
      service.startBatchOperation(request).catch((error: { code?: number }) => {
        if (error.code !== ALREADY_EXISTS) throw error;
      }),
    );
    while ((await insist(() => service.describeBatchOperation(job))).state === BATCH_RUNNING) await pause(RETRY_MS);
  }
}

function choose(open: Target[], kind: Operation['targets'], random: Random): Target[] {
  if (kind === 'everything') return open;
  const wanted = kind === 'claims' ? CLAIM : random.pick([...new Set(open.map(({ type }) => type))].sort());
  return open.filter(({ type }) => type === wanted);
}

/** A few workflows, with a rare type as likely to be struck as a common one. */
function evenlyByType(candidates: Target[], random: Random): Target[] {
  const seen = new Map<string, number>();
  const ranked = random.shuffled(candidates).map((target) => {
    seen.set(target.type, (seen.get(target.type) ?? 0) + 1);
    return { target, rank: seen.get(target.type) ?? 0 };
  });
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, SINGLY)
    .map(({ target }) => target);
}

/** The list lags behind, so a workflow may have closed by itself. */
function ignoreClosed(error: unknown): void {
  const isNotFound = error instanceof WorkflowNotFoundError || (error as { code?: number }).code === NOT_FOUND;
  if (!isNotFound) throw error;
}

/** Tries again through the longest outage of Temporal that the run deals. */
async function insist<T>(call: () => Promise<T>): Promise<T> {
  const giveUpAt = Date.now() + LONGEST_OUTAGE_MS;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
      await pause(RETRY_MS);
    }
  }
}
