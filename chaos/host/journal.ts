import { appendFileSync, existsSync, readFileSync } from 'node:fs';

/** Something that a chat platform showed, or that an agent was asked. */
export interface Entry {
  kind: 'refresh' | 'finish' | 'send' | 'invalidate' | 'agent';
  /** The stream's id, the turn's task id, or the run's prompt. */
  subject: string;
  text: string;
}

/** Synchronous, so that the file has the order of arrival and survives its writer's `kill -9`. */
export function record(file: string, entry: Entry): void {
  appendFileSync(file, `${JSON.stringify({ ...entry, at: new Date() })}\n`);
}

export function readJournal(file: string): Entry[] {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line) as Entry);
}
