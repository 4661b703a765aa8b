import { setTimeout as pause } from 'node:timers/promises';
import { ProtocolError, type RequestOptions, type Result } from '@modelcontextprotocol/client';
import type { Action } from '../domain/actions/resource';
import { causeOf } from '../domain/shared/failures';
import type { Ending, GuardedTool } from '../sdk/guard/guard';
import type { Arguments, Finding, GuardRule, ReconcileContext } from '../sdk/guard/rules';
import type { Catalog, Entry } from './catalog';
import type { Listener, Relay } from './relay';
import { NoAnswer, type Upstream } from './upstream';

/** A write with no word from the upstream for this long has an unknown outcome. */
const SILENCE_MS = 5 * 60_000;
/** How long an approved write waits for an upstream that is away. */
const AWAY_MS = 15_000;
const RETRY_MS = 500;
/** How the SDKs word a lost request, which an upstream that is itself a proxy passes on as its own error. */
const LOST_FURTHER_ON = /connection closed|timed out/i;

const CHANGED = "The tool's definition changed after this was proposed, so nothing was done.";

/** What is stored of a write: the tool's result, or its JSON-RPC error. */
export type Reply = Result | { rpc_error: { code: number; message: string; data?: unknown } };

export const failure = (text: string): Result => ({ content: [{ type: 'text', text }], isError: true });

/** The upstream's guarded tools, in the form that `Guard` runs. */
export class Writes {
  constructor(
    private readonly gateway: {
      name: string;
      /** A hash of the upstream's command or address. */
      place: string;
      catalog: Catalog;
      upstream: Upstream;
      relay: Relay;
      log: (line: string) => void;
    },
  ) {}

  /** The name of the tool that an action's code stands for, if it is one of this gateway's. */
  nameIn(code: string): string | undefined {
    const prefix = `${this.gateway.name}.`;
    return code.startsWith(prefix) ? code.slice(prefix.length) : undefined;
  }

  /** True if the action was proposed in front of this very upstream. */
  isOwn({ code, metadata }: Action): boolean {
    return this.nameIn(code) !== undefined && metadata?.upstream === this.gateway.place;
  }

  /** A tool that has gone, or is denied now, is given too, so that its action is refused and not left waiting. */
  toolFor(name: string, listener?: Listener): GuardedTool {
    const { catalog, place } = this.gateway;
    const entry = catalog.get(name);
    const rule = typeof entry?.rule === 'object' ? entry.rule : {};
    let checked: Entry | undefined;
    return {
      code: `${this.gateway.name}.${name}`,
      rule: { ...rule, reconcile: rule.reconcile && ((ctx, args) => this.reconcile(rule, ctx, args)) },
      checksTerms: true,
      metadata: { upstream: place, definition: entry?.definition ?? null },
      check: async ({ metadata }) => {
        if (metadata?.upstream !== place) return 'This was proposed for another server, so nothing was done.';
        const fault = await this.reach();
        checked = catalog.get(name);
        if (fault) return `${fault} Nothing was sent.`;
        if (checked?.rule === 'deny') return 'This tool is no longer offered, so nothing was done.';
        return checked && checked.definition === metadata?.definition ? undefined : CHANGED;
      },
      run: async (args) =>
        checked ? this.send(checked, args, rule, listener) : { outcome: 'refused', value: failure(CHANGED) },
    };
  }

  /** Reads the upstream's tools as they are now. Gives what stood in the way, if anything did. */
  private async reach(): Promise<string | undefined> {
    for (const giveUpAt = Date.now() + AWAY_MS; ; await pause(RETRY_MS)) {
      try {
        return void (await this.gateway.upstream.refresh());
      } catch (error) {
        if (Date.now() >= giveUpAt) return causeOf(error);
      }
    }
  }

  private async send({ tool }: Entry, args: Arguments, rule: GuardRule, listener?: Listener): Promise<Ending> {
    const { upstream, relay, log } = this.gateway;
    const limit: RequestOptions = { timeout: SILENCE_MS, resetTimeoutOnProgress: true };
    const errored = async (value: Reply, error: Error): Promise<Ending> => {
      const isRefusal = await (async () => rule.refusedIf?.(error))().catch(() => false);
      return { outcome: isRefusal === true ? 'refused' : 'errored', value };
    };
    try {
      const result = await relay.write(listener, (params, options) =>
        upstream.callTool(tool, { ...params, name: tool.name, arguments: args }, { ...options, ...limit }),
      );
      if (result.resultType === 'input_required')
        return {
          outcome: 'errored',
          value: failure('The tool asked for input, which a guarded tool cannot be given.'),
        };
      if (result.isError !== true) return { outcome: 'succeeded', value: result };
      return await errored(result, Object.assign(new Error(textOf(result)), { result }));
    } catch (error) {
      if (error instanceof ProtocolError && !LOST_FURTHER_ON.test(error.message)) {
        const { code, message, data } = error;
        return errored({ rpc_error: { code, message, data } }, error);
      }
      log(`${tool.name}: ${causeOf(error)}`);
      if (error instanceof NoAnswer && !error.sent)
        return { outcome: 'refused', value: failure(`${error.message} Nothing was done.`) };
      return { outcome: 'unknown_outcome', error };
    }
  }

  private async reconcile(rule: GuardRule, ctx: ReconcileContext, args: Arguments): Promise<Finding> {
    const { catalog, upstream } = this.gateway;
    const call = async (name: string, given: Arguments = {}): Promise<Result> => {
      await upstream.ready();
      const entry = catalog.get(name);
      if (!entry || !(entry.reads || entry.rule === 'allow'))
        throw new Error(`ctx.call takes only the upstream's reading tools, and "${name}" is not one.`);
      return upstream.callTool(entry.tool, { name, arguments: given }, { signal: ctx.signal });
    };
    try {
      return (await rule.reconcile?.(Object.assign({ call }, ctx), args)) ?? { outcome: 'unknown' };
    } catch (error) {
      this.gateway.log(`A rule's reconcile failed: ${causeOf(error)}`);
      return { outcome: 'unknown' };
    }
  }
}

function textOf({ content }: Result): string {
  return (Array.isArray(content) ? (content as { text?: unknown }[]) : [])
    .flatMap(({ text }) => (typeof text === 'string' ? text : []))
    .join('\n');
}
