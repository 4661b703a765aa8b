import { Console } from 'node:console';
import { LineSplitter, type Line } from '../domain/subagents/lines';
import { MAX_LINE_BYTES, TEXT_METHOD } from '../domain/subagents/protocol';
import { respond } from './rpc';
import { warn } from './warn';

async function* linesOf(input: AsyncIterable<string>): AsyncGenerator<Line> {
  const splitter = new LineSplitter(MAX_LINE_BYTES, (text) => Buffer.byteLength(text));
  for await (const chunk of input) yield* splitter.push(chunk);
  yield* splitter.end();
}

function print(message: object): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(`${JSON.stringify(message)}\n`, (error) => resolve(!error)));
}

function printPiece(text: string, restart: boolean): void {
  void print({ jsonrpc: '2.0', method: TEXT_METHOD, params: { text, ...(restart && { restart }) } });
}

/** Answers the requests on stdin, in order, until it closes. Sets `process.exitCode` if it must stop sooner. */
export async function serveRpc(): Promise<void> {
  // Stdout carries the protocol and nothing else, whatever a library logs.
  globalThis.console = new Console(process.stderr);
  process.stdout.on('error', () => (process.exitCode = 1));

  for await (const line of linesOf(process.stdin.setEncoding('utf8'))) {
    if (line.kind === 'overlong') {
      warn('A line is over 16 MiB. Send one request a line, with a shorter prompt.');
      process.exitCode = 1;
      return;
    }
    const response = await respond(line.text, printPiece);
    if (response && !(await print(response))) return;
  }
}
