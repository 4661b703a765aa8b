import { appendFileSync, existsSync, readFileSync } from 'node:fs';

/** Something that a chat platform showed, that an agent was asked, or that a hook left behind. */
export interface Call {
  kind: 'refresh' | 'finish' | 'send' | 'invalidate' | 'agent' | 'rejection';
  /** The stream's id, the turn's task id, or the run's prompt. */
  subject: string;
  text: string;
}

/** Synchronous, so that the file has the order of arrival and survives its writer's `kill -9`. */
export function record(file: string, entry: Call): void {
  appendFileSync(file, `${JSON.stringify({ ...entry, at: new Date() })}\n`);
}

export function readCalls(file: string): Call[] {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line) as Call);
}
