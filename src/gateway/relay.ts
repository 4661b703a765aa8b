import { randomUUID } from 'node:crypto';
import type { RequestOptions } from '@modelcontextprotocol/client';
import {
  CLIENT_CAPABILITIES_META_KEY,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  type LoggingMessageNotification,
  type Notification,
  type Request,
  type Result,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { isRecord } from '../domain/shared/json';
import { AS_IT_IS, NO_TIMEOUT_MS, type Upstream } from './upstream';

/** One client's connection, which over HTTP may be a single request. */
export interface Peer {
  server: Server;
  /** Peers with the same name are one agent, and may see each other's logs and requests for input. */
  name: string;
  /** The resources whose updates it has asked for. A 2026 client's are filtered by the SDK. */
  uris: Set<string> | 'all';
}

/** A client's call, which hears what the upstream says while it works. */
export interface Listener {
  peer: Peer;
  context: ServerContext;
  /** True once the call has been answered. */
  isGone?: boolean;
}

/** Sends a request upstream, with these additions to its parameters. */
export type Send = (params: Request['params'], options: RequestOptions) => Promise<Result>;

/** How long a call is held open for a 2026 client to come back with its input. */
const INPUT_TIMEOUT_MS = 10 * 60_000;

type Envelope = Record<string, unknown>;

const refusal = (message: string): ProtocolError => new ProtocolError(ProtocolErrorCode.MethodNotFound, message);

/** A request that the upstream is working on. */
class Exchange {
  readonly aborter = new AbortController();
  /** The upstream's questions that a 2026 client has yet to answer. */
  private readonly questions = new Map<string, { request: Request; answer(result: Result): void }>();
  private onQuestion?: () => void;
  done!: Promise<Result>;

  constructor(readonly listener: Listener) {}

  /** A 2025 client is sent the question. A 2026 client gets it as the result of its call, and then calls again. */
  ask(request: Request, signal: AbortSignal): Promise<Result> {
    const { envelope, send } = this.listener.context.mcpReq;
    const declared = envelope
      ? (envelope as Envelope)[CLIENT_CAPABILITIES_META_KEY]
      : this.listener.peer.server.getClientCapabilities();
    const [capability = ''] = request.method.split('/');
    if (!isRecord(declared) || !declared[capability]) throw refusal(`The client does not support ${capability}.`);
    if (!envelope) return send(request, AS_IT_IS, { signal, timeout: NO_TIMEOUT_MS });
    const { onQuestion } = this;
    if (!onQuestion) throw refusal('A guarded tool cannot ask this client for input, since it may run only once.');
    return new Promise((answer) => {
      this.questions.set(randomUUID(), { request, answer });
      onQuestion();
    });
  }

  /** Serves one of the client's calls: until the result, or until there are questions for it. */
  async next(context: ServerContext): Promise<{ result: Result } | { inputRequests: Record<string, Request> }> {
    this.listener.context = context;
    const { signal, inputResponses = {} } = context.mcpReq;
    for (const [key, response] of Object.entries(inputResponses)) {
      this.questions.get(key)?.answer(response as Result);
      this.questions.delete(key);
    }
    const abort = (): void => this.aborter.abort(signal.reason);
    signal.addEventListener('abort', abort);
    try {
      const asked = new Promise<undefined>((resolve) => (this.onQuestion = () => resolve(undefined)));
      const result = this.questions.size > 0 ? undefined : await Promise.race([this.done, asked]);
      if (result) return { result };
      return { inputRequests: Object.fromEntries([...this.questions].map(([key, { request }]) => [key, request])) };
    } finally {
      signal.removeEventListener('abort', abort);
    }
  }
}

/**
 * Carries requests up, and brings back what the upstream sends meanwhile. The upstream does not say which call a log
 * line or a question belongs to, so they are delivered only when one agent alone can be meant.
 */
export class Relay {
  /** The clients that stay connected, and so can be told things between calls. */
  readonly peers = new Set<Peer>();
  /** The resources that 2026 clients have listened to. */
  readonly listenedTo = new Set<string>();
  /** Over HTTP: tells the 2026 clients that listen of a changed list or resource. */
  onChange?: (notification: Notification) => void;
  /** On stdio: the one client, once it is ready for requests. */
  soleClient?: Promise<Server>;
  /** How many writes are running with no caller to hear of them. */
  private unattended = 0;
  private readonly exchanges = new Set<Exchange>();
  private readonly awaitingInput = new Map<string, { exchange: Exchange; timer: NodeJS.Timeout }>();

  constructor(private readonly upstream: Upstream) {}

  /** Passes a request through, with its progress, its cancellation and its requests for input. */
  async pass(peer: Peer, context: ServerContext, send: Send): Promise<Result> {
    const { inputResponses, _meta } = context.mcpReq;
    const requestState = context.mcpReq.requestState<string>();
    let exchange = this.resume(peer, requestState);
    if (!exchange) {
      exchange = new Exchange({ peer, context });
      const input = { ...(inputResponses && { inputResponses }), ...(requestState !== undefined && { requestState }) };
      void this.start(exchange, send, { ...input, _meta });
    }
    const next = await exchange.next(context);
    if ('result' in next) return next.result;

    const [token, { aborter }] = [randomUUID(), exchange];
    const timer = setTimeout(() => this.awaitingInput.delete(token) && aborter.abort(), INPUT_TIMEOUT_MS);
    this.awaitingInput.set(token, { exchange, timer });
    return { resultType: 'input_required', ...next, requestState: token };
  }

  /** Sends an approved write, which no client can cancel or add to. Its caller, if there is one, hears of its progress. */
  write(caller: Listener | undefined, send: Send): Promise<Result> {
    if (caller) return this.start(new Exchange(caller), send, {}, true);
    this.unattended++;
    return send({}, { onprogress: () => {} }).finally(() => this.unattended--);
  }

  async onRequest(request: Request, signal: AbortSignal): Promise<Result> {
    const exchange = this.soleExchange();
    if (exchange) return exchange.ask(request, signal);
    if (!this.soleClient) throw refusal('The gateway cannot tell which of its clients this request is for.');
    return (await this.soleClient).request(request, AS_IT_IS, { signal, timeout: NO_TIMEOUT_MS });
  }

  onNotification(notification: Notification): void {
    const { method, params } = notification;
    if (method === 'notifications/message') return this.log(params as LoggingMessageNotification['params']);
    if (/^notifications\/((tools|prompts|resources)\/list_changed|resources\/updated)$/.test(method))
      this.onChange?.(notification);
    const isFor = ({ uris }: Peer): boolean =>
      method === 'notifications/resources/updated'
        ? uris === 'all' || [...uris].some((uri) => String(params?.uri).startsWith(uri))
        : method.endsWith('/list_changed') || this.soleClient !== undefined;
    for (const { server } of [...this.peers].filter(isFor)) server.notification(notification).catch(() => undefined);
  }

  private log(params: LoggingMessageNotification['params']): void {
    const exchange = this.soleExchange();
    if (exchange)
      return void exchange.listener.context.mcpReq.log(params.level, params.data, params.logger).catch(() => {});
    const peers = [...this.peers];
    if (!this.soleClient && (this.exchanges.size > 0 || this.unattended > 0 || !areOneAgent(peers))) return;
    for (const { server } of peers) server.sendLoggingMessage(params, server.transport?.sessionId).catch(() => {});
  }

  private soleExchange(): Exchange | undefined {
    const exchanges = [...this.exchanges];
    const isClear =
      (this.soleClient || this.unattended === 0) && areOneAgent(exchanges.map(({ listener }) => listener.peer));
    return isClear ? exchanges.at(-1) : undefined;
  }

  private resume(peer: Peer, token = ''): Exchange | undefined {
    const held = this.awaitingInput.get(token);
    if (held?.exchange.listener.peer.name !== peer.name) return undefined;
    clearTimeout(held.timer);
    this.awaitingInput.delete(token);
    return held.exchange;
  }

  private start(
    exchange: Exchange,
    send: Send,
    params: NonNullable<Request['params']>,
    isWrite = false,
  ): Promise<Result> {
    const { _meta, envelope } = exchange.listener.context.mcpReq;
    const onprogress: RequestOptions['onprogress'] = (progress) => {
      const { notify, _meta: { progressToken } = {}, signal } = exchange.listener.context.mcpReq;
      if (progressToken === undefined || signal.aborted || exchange.listener.isGone) return;
      notify({ method: 'notifications/progress', params: { ...progress, progressToken } }).catch(() => undefined);
    };
    // A 2026 server logs only for a request that names a level. The client's own level is applied on the way back.
    if (this.upstream.isModern && (!envelope || LOG_LEVEL_META_KEY in envelope))
      params._meta = { ...params._meta, [LOG_LEVEL_META_KEY]: 'debug' };
    const options = {
      signal: exchange.aborter.signal,
      ...((isWrite || _meta?.progressToken !== undefined) && { onprogress }),
    };
    this.exchanges.add(exchange);
    exchange.done = send(params, options).finally(() => this.exchanges.delete(exchange));
    return exchange.done;
  }
}

function areOneAgent(peers: Peer[]): boolean {
  return peers.every(({ name }) => name === peers[0]?.name);
}
