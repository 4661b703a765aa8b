import type { ConfigOptions } from '../config';
import type { EnvFileOptions } from '../env-files';
import type { Address } from '../services/api';
import type { TemporalTarget } from '../temporal/target';

/*
 * `parley dev` keeps Temporal up, and runs the worker and the API in a child process: the app. Each reload starts a new
 * app, so that no module, timer or connection of the old configuration is left behind.
 */

export interface DevOptions extends ConfigOptions, EnvFileOptions {
  data: string;
  host: string;
  port: number;
  temporalPort: number;
  uiPort: number;
}

export interface Loaded {
  /** The configuration file, if there is one. */
  file?: string;
  /** The user's own files that were read to load it. */
  sources: string[];
}

/** What `parley dev` provides for every app. */
export interface DevEnvironment {
  target: TemporalTarget;
  uiUrl: string;
  databaseUrl: string;
}

/** What `parley dev` asks of an app, one step at a time and in this order. */
export interface AppSteps {
  /** Reads the environment files and loads Parley's own code, but nothing of the user's. */
  prepare(options: DevOptions): Promise<void>;
  load(options: DevOptions): Promise<Loaded>;
  /** Starts the worker, and makes the API ready to listen. */
  start(environment: DevEnvironment): Promise<void>;
  listen(port: number): Promise<Address>;
  /** Begins to drain, and resolves when the API's port is free. The process exits once its worker has drained. */
  stop(): Promise<void>;
}

export interface StepRequest {
  step: keyof AppSteps;
  argument: unknown;
}

/** The answer to a step. An app whose worker fails also sends `failed`, as its last message, with no step running. */
export type StepReply = { kind: 'done'; value: unknown } | { kind: 'failed'; message: string; stack?: string };
