import { join } from 'node:path';

/** What every process of a run is told, in one environment variable. */
export interface Settings {
  seed: number;
  /** Holds the run's logs, journal and databases. */
  folder: string;
  temporal: string;
  hostPort: number;
  database: string;
}

export const SETTINGS_VARIABLE = 'PARLEY_CHAOS';

export function readSettings(): Settings {
  const text = process.env[SETTINGS_VARIABLE];
  if (!text) throw new Error('This file is part of a chaos run. Start one with `npm run chaos`.');
  return JSON.parse(text) as Settings;
}

export const hostUrl = ({ hostPort }: Settings, path: string): string => `http://127.0.0.1:${hostPort}/${path}`;
export const journalFile = ({ folder }: Settings): string => join(folder, 'journal.jsonl');
