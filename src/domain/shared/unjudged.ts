import { readStamp, type Command, type Verdict } from './commands';
import type { Flow, FlowTypes } from './flow';
import { lookUp } from './json';
import { check } from './shape';
import { withStoredTurns } from './turns';

/**
 * What a reader can tell from the commands that Temporal has stored and no worker has judged yet. It is given a run's
 * events in order.
 *
 * Where the flow has `settlesBy`, this applies the same rules as the workflow will, to the same commands in the same
 * order. It gives that up as soon as the workflow's verdict could depend on something that the history does not hold.
 */
export class Unjudged<T extends FlowTypes> {
  private commands: Command[] = [];
  /** What the workflow is certain to record. */
  private outcome?: { resource: T['resource']; verdict: Verdict };
  /** A command stored from this time on may find that a worker has already ended the resource. */
  private deadline: number;

  constructor(
    private readonly flow: Flow<T>,
    private readonly first: T['state'],
  ) {
    this.deadline = flow.settlesBy?.(first) ?? -Infinity;
  }

  /** False where signals need not even be decoded. */
  get wantsSignals(): boolean {
    return this.flow.withUnjudged !== undefined || this.flow.settlesBy !== undefined;
  }

  onSignal(name: string, [rawBody, rawStamp]: unknown[], storedAt: number): void {
    const shape = lookUp(this.flow.commands, name);
    if (!shape) return;
    const body = check(shape, rawBody);
    if (!body.ok) return;
    const { id, at } = readStamp(rawStamp);
    // With no stamp, the time of receipt is that of a workflow task which has yet to run.
    if (id === undefined || at === undefined) return this.stopJudging();

    const command: Command = { kind: 'command', name, body: body.value, id, at, stamped: true };
    this.commands.push(command);
    if (storedAt < this.deadline) this.judge(command, storedAt);
  }

  onTimer(at: number): void {
    if (at >= this.deadline) this.stopJudging();
  }

  /** For anything that may end the resource before the next command is judged, such as an operator's Cancel. */
  stopJudging(): void {
    this.deadline = -Infinity;
  }

  onUpdate(resource: T['resource'], verdicts: Verdict[]): void {
    const isJudged = ({ id, at }: Command | Verdict): boolean =>
      verdicts.some((each) => each.id === id && each.at === at);
    this.commands = this.commands.filter((command) => !isJudged(command));
    // What a worker has recorded outranks what the reader expected.
    if (!this.flow.settled(resource) && !(this.outcome && isJudged(this.outcome.verdict))) return;
    this.outcome = undefined;
    this.stopJudging();
  }

  /** What the resource was when its run was cut short. */
  atEnd(recorded: T['resource']): T['resource'] {
    return withStoredTurns(this.outcome?.resource ?? recorded, recorded, this.commands);
  }

  /** The verdicts that a worker has yet to record, and is certain to give. */
  get certainVerdicts(): Verdict[] {
    return this.outcome ? [this.outcome.verdict] : [];
  }

  /** What a reader is shown while the run is open. */
  shown(recorded: T['resource']): T['resource'] {
    if (this.outcome || this.commands.length === 0) return this.outcome?.resource ?? recorded;
    return this.flow.withUnjudged?.(recorded, this.commands) ?? recorded;
  }

  private judge(command: Command, now: number): void {
    const { state, verdicts: [verdict] = [] } = this.flow.decide(this.first, command, now);
    const resource = this.flow.view(state);
    // A command that settles nothing, such as a turn's joining, has no bearing on those that follow.
    if (verdict && (verdict.refusal || !this.flow.settled(resource))) return;
    // With no verdict, the workflow will ask its host first.
    if (verdict) this.outcome = { resource, verdict };
    this.stopJudging();
  }
}
