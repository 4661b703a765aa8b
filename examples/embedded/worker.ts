import { join } from 'node:path';
import { Worker, type ActivityInterceptorsFactory, type NativeConnection } from '@temporalio/worker';
import { ParleyPlugin } from 'temporal-parley';
import * as activities from './activities';
import config from './parley.config';

/** The shop's own interceptor, which sees Parley's activities too. */
const audit: ActivityInterceptorsFactory = ({ info }) => ({
  inbound: {
    execute(input, next) {
      console.log(`Audit: ${info.activityType}`);
      return next(input);
    },
  },
});

export function createWorker(connection: NativeConnection, taskQueue: string): Promise<Worker> {
  return Worker.create({
    connection,
    taskQueue,
    workflowsPath: join(__dirname, 'workflows.ts'),
    activities,
    interceptors: { activity: [audit] },
    plugins: [new ParleyPlugin(config)], // Added for Parley
  });
}
