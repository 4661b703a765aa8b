import { actionFlow as flow } from '../../src/domain/actions/flow';
import { DEFAULT_SETTINGS } from '../../src/domain/actions/state';
import { readPolicy } from '../../src/domain/approvals/policy';

/* Drives an action's rules by hand, with no server. The customer is `c`. */

export function opened(args = {}) {
  const body = { session_id: 's', code: 'refund', arguments: args, customer: { id: 'c' } };
  return flow.open(body, { id: 'a', workflowId: 'a', firstRunId: 'r', createdAt: 0, claim: 'claim' });
}

export const command = (name, body, at, id) => ({ kind: 'command', name, body, id, at, stamped: true });

/** The task that the action waits for, if any. */
export const workOf = (state) => flow.tasks(state).find(({ kind }) => kind !== 'keep_claim');

export function policyOf(stages) {
  const policy = readPolicy(stages, DEFAULT_SETTINGS.confirmTtlS);
  if (!policy.ok) throw new Error(JSON.stringify(policy.issues));
  return policy.value;
}

export class Run {
  now = 1000;
  events = [];
  /** Each attempt that was begun, by its number. */
  executions = new Map();
  groups = { managers: ['mia', 'max', 'c'], directors: ['dana', 'max'] };
  /** How often the host was asked about a person. */
  asked = 0;
  sent = 0;

  constructor(args = {}) {
    this.state = opened(args);
  }

  get action() {
    return flow.view(this.state);
  }

  take(input) {
    const { state, verdicts = [], events = [] } = flow.decide(JSON.parse(JSON.stringify(this.state)), input, this.now);
    this.state = state;
    this.events.push(...events);
    const { execution } = workOf(state) ?? {};
    if (execution) this.executions.set(execution.call.attempt, execution);
    return verdicts;
  }

  prepare(stages, settings = {}) {
    const ready = { prompt: 'Sure?', binding: null, settings: { ...DEFAULT_SETTINGS, ...settings }, amendable: true };
    this.take({ kind: 'prepared', outcome: 'ready', policy: stages && policyOf(stages), ...ready });
    return this;
  }

  /** Sends a command, answers as the host would, and gives `ok` or the refusal's code. */
  send(name, body, { id = `${name}-${++this.sent}`, at = (this.now += 10), review = 'keep', stages } = {}) {
    let verdicts = this.take(command(name, body, at, id));
    if (flow.holds(this.state) && verdicts.length === 0) {
      this.asked++;
      const { kind, check, amended } = workOf(this.state);
      const isMember = check.groups.length === 0 || check.groups.some((group) => this.groups[group].includes(body.by));
      const previewed = { arguments: amended, prompt: 'Sure now?', binding: null, policy: stages && policyOf(stages) };
      verdicts = this.take(
        kind === 'review'
          ? { kind: 'reviewed', ...(isMember ? { outcome: review, ...previewed } : { outcome: 'denied' }) }
          : { kind: 'authorized', outcome: isMember ? 'allowed' : 'denied' },
      );
    }
    expect(verdicts.map((verdict) => verdict.id)).toEqual([id]);
    return verdicts[0].refusal?.code ?? 'ok';
  }

  ringAlarm() {
    this.now = Math.max(this.now, flow.alarm(this.state).at);
    this.take({ kind: 'alarm' });
  }
}
