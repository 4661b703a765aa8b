import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import {
  ProtocolErrorCode,
  ReadBuffer,
  serializeMessage,
  StreamableHTTPClientTransport,
  type JSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

/** Where the upstream is: a command to start, or an address. */
export type Target = { command: string; args: string[] } | { url: URL; headers: Headers };

/** The largest message, in either direction. */
export const MAX_MESSAGE_BYTES = 64 * 2 ** 20;

/** The `data` of the error that stands in for a reply whose stream ended without it. */
export const HUNG_UP = Symbol('hung up');

/**
 * Waits for the end of its stdin, which the kernel closes however the gateway ends, `kill -9` included. Then it ends the
 * upstream's whole process group, since `npx` and the like start the real server as a grandchild. A shell needs a
 * fortieth of the memory that a second Node would.
 */
const KEEPER = 'trap "" INT TERM HUP; read _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"';

/** How long an upstream has to exit by itself once its stdin is closed. */
const EXIT_GRACE_MS = 500;

/** A command's stdio, for exactly as long as this process lives. */
class KeptProcess implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** How the process ended, once it has. */
  ending?: string;
  /** The SDK knows a stdio transport by these two. */
  readonly stderr = null;
  pid?: number;
  private child?: ChildProcessByStdio<Writable, Readable, null>;
  private sweep = (): void => {};

  constructor(private readonly program: { command: string; args: string[]; env: Record<string, string> }) {}

  async start(): Promise<void> {
    const { command, args, env } = this.program;
    const child = spawn(command, args, { env, detached: true, stdio: ['pipe', 'pipe', 'inherit'] });
    const report = (error: Error): void => this.onerror?.(error);
    if (child.pid !== undefined) {
      const keeper = spawn('/bin/sh', ['-c', KEEPER, String(child.pid)], {
        env: { PATH: process.env.PATH },
        detached: true,
        stdio: ['pipe', 'ignore', 'ignore'],
      }).on('error', report);
      this.sweep = () => keeper.stdin.destroy();
    }
    this.child = child;
    this.pid = child.pid;

    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
    child.stdout.on('data', (chunk: Buffer) => this.read(buffer, chunk));
    child.stdout.on('end', () => void this.close());
    child.stdin.on('error', report);
    child.on('exit', (code, signal) => {
      this.ending = signal ? `it was ended by ${signal}` : `it exited with code ${code}`;
      this.sweep();
    });
    child.on('close', () => this.onclose?.());
    await once(child, 'spawn');
  }

  private read(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch (error) {
      this.onerror?.(error as Error);
      return this.sweep();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // A line of JSON that is no message is some servers' way to log.
      }
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    if (this.child?.pid === undefined || this.ending) return;
    this.child.stdin.end();
    const timer = setTimeout(this.sweep, EXIT_GRACE_MS);
    await once(this.child, 'exit');
    clearTimeout(timer);
  }
}

/**
 * Sends each call through a transport of its own, in the same session. The SDK ties every `fetch` to its transport's one
 * signal, which gathers a listener for each until a garbage collection, and on Node 20 a reference that is never freed.
 */
class HttpTransport extends StreamableHTTPClientTransport {
  private readonly calls = new Set<Transport>();

  constructor(
    private readonly url: URL,
    private readonly requestInit: RequestInit,
  ) {
    super(url, { requestInit });
  }

  override async send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!('method' in message && 'id' in message)) return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: 'it hung up', data: HUNG_UP };
    // The SDK would wait for the timeout when a stream ends with no reply. It drops this if the real reply came first.
    const { onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error }) } = options ?? {};
    if (message.method === 'initialize') return super.send(message, { ...options, onRequestStreamEnd });

    const { url, requestInit, sessionId, protocolVersion } = this;
    const call = new StreamableHTTPClientTransport(url, { requestInit, sessionId, protocolVersion });
    const forget = (): void => void this.calls.delete(call);
    let wasHeard = false;
    call.onerror = (error) => this.onerror?.(error);
    call.onmessage = (received) => {
      wasHeard = true;
      this.onmessage?.(received);
    };
    options?.requestSignal?.addEventListener('abort', forget);
    this.calls.add(call);
    try {
      await call.start();
      await call.send(message, { ...options, onRequestStreamEnd: () => (forget(), onRequestStreamEnd()) });
      // A reply in JSON is whole by now, whereas a stream has only begun.
      if (wasHeard) forget();
    } catch (error) {
      forget();
      throw error;
    }
  }

  override async close(): Promise<void> {
    await Promise.all([...[...this.calls].map((call) => call.close()), super.close()]);
  }
}

export function transportTo(target: Target): Transport & { ending?: string } {
  if ('url' in target) return new HttpTransport(target.url, { headers: target.headers });
  const inherited = Object.entries(process.env).filter(([name]) => !/^PARLEY_/i.test(name));
  const program = { ...target, env: Object.fromEntries(inherited) as Record<string, string> };
  // Windows has no process groups, and ends a child with its parent by itself.
  if (process.platform === 'win32') return new StdioClientTransport({ ...program, maxBufferSize: MAX_MESSAGE_BYTES });
  return new KeptProcess(program);
}
