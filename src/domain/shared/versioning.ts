/**
 * The name of an activity that the plugin registers, and nobody calls, on a worker that uses Worker Versioning. A
 * workflow has no other way to tell, and Temporal refuses a versioning behaviour from any other worker.
 */
export const VERSIONED_MARKER = 'parleyWorkerIsVersioned';
