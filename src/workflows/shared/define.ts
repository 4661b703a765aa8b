import { setWorkflowOptions } from '@temporalio/workflow';
import { getActivator } from '@temporalio/workflow/lib/global-attributes';
import { VERSIONED_MARKER } from '../../domain/shared/versioning';
import { ignoreUnreadableSignals } from './unreadable-signals';

/**
 * A room or a question can be open for months, and would be stranded if it were pinned to a version that is then shut
 * down. So where Worker Versioning is on, it follows the current version, whatever the worker's default.
 */
function versioningBehavior(): 'AUTO_UPGRADE' | undefined {
  return getActivator().registeredActivityNames.has(VERSIONED_MARKER) ? 'AUTO_UPGRADE' : undefined;
}

/** Gives a workflow what all of Parley's have. `load` is called only when the workflow runs. */
export function defineWorkflow<Args extends unknown[], Result>(
  name: string,
  load: () => (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  const workflow = (...args: Args): Promise<Result> => {
    ignoreUnreadableSignals();
    return load()(...args);
  };
  setWorkflowOptions(() => ({ versioningBehavior: versioningBehavior() }), workflow);
  // Temporal's client takes the workflow type from the function's name.
  return Object.defineProperty(workflow, 'name', { value: name });
}
