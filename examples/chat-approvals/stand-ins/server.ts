import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/** A call from the bot, and what the platform answered. */
export interface Call {
  method: string;
  /** Empty for a call that names no chat. */
  chat: string;
  text: string;
  at: number;
  throttled: boolean;
}

/** Trouble for one call. `lose-reply` carries it out and then cuts the connection, and `hang` never answers. */
export type Mishap = 'lose-reply' | 'hang' | { retryAfterS: number } | { error: string };

export interface Reply {
  status: number;
  body: object;
  headers?: Record<string, string>;
}

/** What the stand-ins for HTTP platforms share. They listen on 127.0.0.1 only. */
export abstract class StandIn extends EventEmitter<{ change: [] }> {
  readonly calls: Call[] = [];
  /** Asked about each call. */
  mishap: (call: Call) => Mishap | undefined = () => undefined;
  protected readonly server = createServer((request, response) => void this.serve(request, response));
  private port = 0;

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** After `close`, it listens on the same port again. */
  async listen(): Promise<this> {
    this.setMaxListeners(0);
    // Closing an idle connection just as the bot reuses it would lose a call that no mishap asked to lose.
    this.server.keepAliveTimeout = 0;
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
    return this;
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  /** Resolves with what `find` gives, once that is truthy. */
  async until<T>(find: () => T): Promise<NonNullable<T>> {
    for (let found = find(); ; found = find()) {
      if (found) return found;
      await once(this, 'change');
    }
  }

  /** Whether `call` would be one too many for its chat, counting calls of the given methods. */
  protected exceeds(call: Call, methods: string[], messages: number, perS: number): boolean {
    const counts = ({ method, chat, at, throttled }: Call): boolean =>
      methods.includes(method) && chat === call.chat && !throttled && call.at - at < perS * 1000;
    return methods.includes(call.method) && this.calls.filter(counts).length >= messages;
  }

  /** Carries out a call, unless a mishap or the chat's rate stops it. */
  protected async attempt(
    call: Call,
    tooFast: boolean,
    carryOut: () => Reply | Promise<Reply>,
  ): Promise<Reply | 'cut' | 'hang'> {
    const mishap = this.mishap(call) ?? (tooFast ? { retryAfterS: 1 } : undefined);
    this.calls.push({ ...call, throttled: typeof mishap === 'object' && 'retryAfterS' in mishap });
    if (typeof mishap === 'object')
      return 'error' in mishap ? this.refusal(mishap.error) : this.throttle(mishap.retryAfterS);
    const reply = await carryOut();
    return mishap === undefined ? reply : mishap === 'hang' ? 'hang' : 'cut';
  }

  protected abstract answer(request: IncomingMessage, body: string): Promise<Reply | 'cut' | 'hang'>;
  protected abstract refusal(error: string): Reply;
  protected abstract throttle(retryAfterS: number): Reply;

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request).catch(() => undefined);
    const reply = body === undefined ? 'cut' : await this.answer(request, body);
    if (reply === 'cut') response.destroy();
    else if (reply !== 'hang') {
      response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
      response.end(JSON.stringify(reply.body));
    }
    this.emit('change');
  }
}
