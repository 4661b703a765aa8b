import type { ClientPlugin } from '@temporalio/client';
import { z } from 'zod';
import { isRecord } from '../domain/shared/json';

/** A Temporal plugin for the client, the worker, the workflow bundler, or several of them. */
export type TemporalPlugin =
  ClientPlugin | import('@temporalio/worker').WorkerPlugin | import('@temporalio/worker').BundlerPlugin;

/** What the `parley` command passes on to Temporal. A host that embeds Parley passes these to Temporal itself. */
export interface TemporalConfig {
  /** Temporal plugins for the worker, its workflow bundle and the API's client. */
  plugins?: readonly TemporalPlugin[];
  /**
   * Temporal interceptors, as a worker takes them. `client` also applies to the API's client. A relative path in
   * `workflowModules` starts from the configuration's folder.
   */
  interceptors?: import('@temporalio/worker').WorkerInterceptors;
}

const isPlugin = (value: unknown): boolean => isRecord(value) && typeof value.name === 'string';
const factories = z.array(z.custom((value) => typeof value === 'function', 'must be a function')).optional();

export const temporalFields = {
  plugins: z.array(z.custom(isPlugin, 'must be a Temporal plugin: an object with a name')).optional(),
  interceptors: z
    .strictObject({
      client: z
        .custom(isRecord, "must be Temporal's ClientInterceptors object, such as { workflow: [...] }")
        .optional(),
      activity: factories,
      activityInbound: factories,
      nexus: factories,
      workflowModules: z.array(z.string().min(1)).optional(),
    })
    .optional(),
};
