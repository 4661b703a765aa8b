import { createHash } from 'node:crypto';
import type { Tool } from '@modelcontextprotocol/client';
import { ruleFor } from '../domain/actions/patterns';
import { canonicalJson, isRecord, type JsonObject } from '../domain/shared/json';
import { withoutArgument, type GuardRule, type Rules } from '../sdk/guard/rules';

/** The rule of `--auto`. It only ever loosens, so it leaves a reading tool alone. */
export const AUTO: GuardRule = Object.freeze({ approval: [] });

export const WAIT_TOOL = {
  name: 'parley_wait',
  description: 'Waits for a call that said "pending", and gives its result. It never approves anything.',
  inputSchema: {
    type: 'object',
    properties: { id: { type: 'string', description: 'The id in the pending result' } },
    required: ['id'],
  },
  annotations: { readOnlyHint: true },
} satisfies Tool;

export interface Entry {
  tool: Tool;
  rule: 'allow' | 'deny' | GuardRule;
  /** True if it has had `readOnlyHint` ever since the gateway first saw it. */
  reads: boolean;
  /** A hash of its definition, by which an approval is tied to it. */
  definition: string;
}

function describe({ rule }: Entry): string {
  if (rule === 'allow') return 'allow (passes through)';
  if (rule === 'deny') return 'deny (not offered)';
  if (rule.approval === undefined) return 'confirm (the customer is asked)';
  const asksNobody = Array.isArray(rule.approval) && rule.approval.length === 0;
  return asksNobody ? 'auto (runs at most once, with nobody asked)' : 'approval (as its rule says)';
}

/** The upstream's tools, each with its rule. */
export class Catalog {
  private entries = new Map<string, Entry>();
  /** A hint is believed only of a tool that has never been without it. */
  private readonly everWrote = new Set<string>();
  private readonly everAddedUp = new Set<string>();

  constructor(private readonly rules: Rules) {}

  get names(): string[] {
    return [...this.entries.keys()];
  }

  /** Takes the upstream's tools as they now are. Gives a line for each whose rule is new. */
  update(tools: Tool[]): string[] {
    for (const { name, annotations } of tools) {
      if (annotations?.readOnlyHint !== true) this.everWrote.add(name);
      if (annotations?.idempotentHint !== true) this.everAddedUp.add(name);
    }
    const before = new Set(this.lines());
    const own = tools.filter(({ name }) => name !== WAIT_TOOL.name);
    this.entries = new Map(own.map((tool) => [tool.name, this.entryOf(tool)]));
    return this.lines().filter((line) => !before.has(line));
  }

  lines(): string[] {
    return [...this.entries].map(([name, entry]) => `${name}: ${describe(entry)}`);
  }

  get(name: string): Entry | undefined {
    return this.entries.get(name);
  }

  /** What a client sees. With no customer to confirm them, it sees no guarded tools. */
  offered(hasCustomer: boolean): Tool[] {
    const tools = [...this.entries.values()].flatMap(({ tool, rule }): Tool[] => {
      if (typeof rule === 'string') return rule === 'allow' ? [tool] : [];
      if (!hasCustomer) return [];
      if (rule.keyArgument === undefined) return [tool];
      return [
        {
          ...tool,
          inputSchema: { ...withoutArgument(tool.inputSchema as JsonObject, rule.keyArgument), type: 'object' },
        },
      ];
    });
    return hasCustomer ? [...tools, WAIT_TOOL] : tools;
  }

  private entryOf(tool: Tool): Entry {
    const reads = !this.everWrote.has(tool.name);
    const given = ruleFor(this.rules, tool.name);
    const rule = reads && (given === undefined || given === AUTO) ? 'allow' : (given ?? {});
    const defaults = { remember: true, ...(!this.everAddedUp.has(tool.name) && { repeatWindowS: 0 }) };
    const definition = createHash('sha256').update(canonicalJson(tool)).digest('hex');
    return { tool, reads, definition, rule: isRecord(rule) ? { ...defaults, ...rule } : rule };
  }
}
