import { CancellationScope, log, setDefaultSignalHandler } from '@temporalio/workflow';
import { readStamp, refuse, type Command, type Verdict } from '../../domain/shared/commands';
import { invalid } from '../../domain/shared/errors';
import type { Flow, FlowTypes, Input } from '../../domain/shared/flow';
import { lookUp } from '../../domain/shared/json';
import type { Carried } from '../../domain/shared/record';
import { check } from '../../domain/shared/shape';

/** How many applied commands are remembered: enough to outlast a sender's retries, and few enough to carry. */
const REMEMBERED_COMMANDS = 200;

/** The most that is carried to the next run. At three bytes a character, it leaves half of a payload for the state. */
const CARRIED = { commands: 100, characters: 340_000 };
/** The refusals that come from asking the host, which can take longer than a sender waits. */
const SLOW_REFUSALS = ['not_authorized', 'unavailable'];

function isCommand(input: { kind: string }): input is Command {
  return input.kind === 'command';
}

/** Queues whatever has reached a workflow and is not yet decided. A repeated command is decided only once. */
export class Inbox<T extends FlowTypes> {
  private queue: Input<T>[];
  /** The latest commands that were applied. A refused one may be sent again. */
  private readonly applied: Verdict[];
  /** The commands being decided, by id, each with the repeats of it that have come meanwhile. */
  private readonly undecided = new Map<string, Input<T>[]>();
  private verdicts: Verdict[] = [];
  private sizes?: WeakMap<object, number>;
  private unstamped = 0;

  constructor(
    private readonly flow: Flow<T>,
    carried: Carried | undefined,
  ) {
    this.applied = carried?.applied ?? [];
    this.queue = carried?.queued ?? [];
  }

  /** Starts taking signals, and an operator's Cancel. */
  listen(): void {
    setDefaultSignalHandler((name, body, stamp) => this.receive(name, body, stamp));
    CancellationScope.current().cancelRequested.catch(() => this.push({ kind: 'interrupt' }));
  }

  push(input: Input<T>): void {
    this.queue.push(input);
  }

  /** What could be decided now. With `holdsCommands`, commands keep their place in the queue and reports pass them. */
  ready(holdsCommands: boolean): Input<T>[] {
    return holdsCommands ? this.queue.filter((input) => !isCommand(input)) : this.queue;
  }

  hasInput(holdsCommands: boolean): boolean {
    return this.verdicts.length > 0 || this.ready(holdsCommands).length > 0;
  }

  get awaitsVerdicts(): boolean {
    return this.undecided.size > 0;
  }

  get canBeCarried(): boolean {
    if (this.queue.length > CARRIED.commands) return false;
    return this.queue.reduce((sum, input) => sum + this.sizeOf(input), 0) <= CARRIED.characters;
  }

  toCarry(): Pick<Carried, 'applied' | 'queued'> {
    return { applied: this.applied, queued: this.queue.filter<Input<T> & Command>(isCommand) };
  }

  take(holdsCommands: boolean): Input<T> | undefined {
    for (;;) {
      const index = this.queue.findIndex((input) => !holdsCommands || !isCommand(input));
      const [input] = index < 0 ? [] : this.queue.splice(index, 1);
      if (!input || !isCommand(input)) return input;
      const earlier = this.applied.find(({ id }) => id === input.id);
      const repeats = this.undecided.get(input.id);
      if (repeats) repeats.push(input);
      else if (earlier) this.verdicts.push({ ...earlier, at: input.at });
      else {
        this.undecided.set(input.id, []);
        return input;
      }
    }
  }

  settle(verdict: Verdict, judgesRepeats: boolean): void {
    this.verdicts.push(verdict);
    this.queue.unshift(...(this.undecided.get(verdict.id) ?? []));
    this.undecided.delete(verdict.id);
    if (!judgesRepeats && SLOW_REFUSALS.includes(verdict.refusal?.code ?? '')) this.refuseRepeats(verdict);
    if (verdict.refusal) log.info('Refused a command', { command: verdict.id, code: verdict.refusal.code });
    else if (this.applied.push(verdict) > REMEMBERED_COMMANDS) this.applied.shift();
  }

  /** The verdicts reached since the last call. */
  takeVerdicts(): Verdict[] {
    const { verdicts } = this;
    this.verdicts = [];
    return verdicts;
  }

  /**
   * Gives the queued repeats of a command the same refusal. Their sender stopped waiting for a slow host and asked again,
   * and would never be told the refusal if the host were asked afresh each time.
   */
  private refuseRepeats(verdict: Verdict): void {
    this.queue = this.queue.filter((input) => {
      if (!isCommand(input) || input.id !== verdict.id) return true;
      this.verdicts.push({ ...verdict, at: input.at });
      return false;
    });
  }

  private sizeOf(input: Input<T>): number {
    const size = (this.sizes ??= new WeakMap()).get(input) ?? (isCommand(input) ? JSON.stringify(input).length : 0);
    this.sizes.set(input, size);
    return size;
  }

  private receive(name: string, rawBody: unknown, rawStamp: unknown): void {
    const shape = lookUp(this.flow.commands, name);
    if (!shape) {
      log.warn('Ignored an unknown signal', { signal: name, known: Object.keys(this.flow.commands) });
      return;
    }
    const stamp = this.stampOf(rawStamp);
    const body = check(shape, rawBody);
    if (body.ok) {
      this.push({ kind: 'command', name, body: body.value, ...stamp } satisfies Command as Input<T>);
      return;
    }
    const refusal = invalid(body.issues);
    log.warn('Ignored a malformed signal', { signal: name, reason: refusal.message });
    this.verdicts.push(refuse(stamp, refusal));
  }

  private stampOf(raw: unknown): Pick<Command, 'id' | 'at' | 'stamped'> {
    const { id, at } = readStamp(raw);
    // Rooms recognise a generated id by its `signal-` prefix.
    return { id: id ?? `signal-${Date.now()}-${++this.unstamped}`, at: at ?? Date.now(), stamped: at !== undefined };
  }
}
