import { arrayFromPayloads, type SerializationContext } from '@temporalio/common';
import { log, setWorkflowOptions, workflowInfo } from '@temporalio/workflow';
import { getActivator } from '@temporalio/workflow/lib/global-attributes';
import { causeOf } from '../../domain/shared/failures';
import { VERSIONED_MARKER, type StartOptions } from '../../domain/shared/record';
import { noteRelease } from './patches';

const RESERVED_PREFIX = '__temporal_';

/**
 * Makes this workflow log and drop a signal that has a reserved name, or an input that the payload converter cannot
 * read. The SDK would fail every workflow task from then on, so one mistyped command would silence the resource.
 *
 * The SDK converts a signal before any handler or interceptor sees it, so this steps in front of its own dispatch.
 */
export function ignoreUnreadableSignals(): void {
  const activator = getActivator();
  const dispatch = activator.signalWorkflow.bind(activator);
  const { namespace, workflowId } = workflowInfo();
  const context: SerializationContext = { type: 'workflow', namespace, workflowId };

  activator.signalWorkflow = (signal) => {
    try {
      if (!signal.signalName || signal.signalName.startsWith(RESERVED_PREFIX)) throw new Error('The name is reserved');
      arrayFromPayloads(activator.payloadConverter, signal.input, context);
    } catch (error) {
      return log.warn('Ignored a signal that cannot be read', { signal: signal.signalName, cause: causeOf(error) });
    }
    dispatch(signal);
  };
}

/** Whether this worker has registered a marker. The next worker may differ, so no command may depend on this alone. */
export function workerHas(marker: string): boolean {
  return getActivator().registeredActivityNames.has(marker);
}

/**
 * A room or a question can be open for months, and would be stranded if it were pinned to a version that is then shut
 * down. So where Worker Versioning is on, it follows the current version, whatever the worker's default.
 */
function versioningBehavior(): 'AUTO_UPGRADE' | undefined {
  return workerHas(VERSIONED_MARKER) ? 'AUTO_UPGRADE' : undefined;
}

/** Gives a workflow what all of Parley's have. `load` is called only when the workflow runs. */
export function defineWorkflow<Args extends unknown[], Result>(
  name: string,
  load: () => (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  const workflow = (...args: Args): Promise<Result> => {
    ignoreUnreadableSignals();
    noteRelease(args[1] as StartOptions | undefined);
    return load()(...args);
  };
  setWorkflowOptions(() => ({ versioningBehavior: versioningBehavior() }), workflow);
  // Temporal's client takes the workflow type from the function's name.
  return Object.defineProperty(workflow, 'name', { value: name });
}
