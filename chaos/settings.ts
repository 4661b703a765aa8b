import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

/** What every process of a run is told, in one environment variable. */
export interface Settings {
  seed: number;
  /** Holds the run's logs and databases. */
  folder: string;
  temporal: string;
  hostPort: number;
  /** Parley's database, and the host's. */
  database: string;
  ledger: string;
  publicUrl: string;
  telegram: { botToken: string; apiUrl: string };
}

export const TELEGRAM_CHANNEL = 'shop';
export const SETTINGS_VARIABLE = 'PARLEY_CHAOS';
/** Set for a process that runs the earlier of the two configurations. */
export const ROLLED_BACK_VARIABLE = 'PARLEY_CHAOS_ROLLED_BACK';

export function readSettings(): Settings {
  const text = process.env[SETTINGS_VARIABLE];
  if (!text) throw new Error('This file is part of a chaos run. Start one with `npm run chaos`.');
  return JSON.parse(text) as Settings;
}

export const hostUrl = ({ hostPort }: Settings, path: string): string => `http://127.0.0.1:${hostPort}/${path}`;
export const callsFile = ({ folder }: Settings): string => join(folder, 'calls.jsonl');

export function logFault({ folder }: Settings, line: string): void {
  appendFileSync(join(folder, 'faults.log'), `${new Date().toISOString()} ${line}\n`);
}
