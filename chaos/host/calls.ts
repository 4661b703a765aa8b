import { appendFileSync, existsSync, readFileSync } from 'node:fs';

/** Something that a chat platform showed, that an agent was asked, or that a hook saw or left behind. */
export interface Call {
  kind: 'refresh' | 'finish' | 'send' | 'invalidate' | 'agent' | 'rejection' | 'attempt' | 'turn.ready';
  /** The stream's id, the turn's id or task id, the run's prompt, or the order. */
  subject: string;
  text: string;
  /** `record` adds it. */
  at?: string;
}

/** Synchronous, so that the file has the order of arrival and survives its writer's `kill -9`. */
export function record(file: string, entry: Call): void {
  appendFileSync(file, `${JSON.stringify({ ...entry, at: new Date() })}\n`);
}

export function readCalls(file: string): Call[] {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line) as Call);
}
