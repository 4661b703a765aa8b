/* `temporal-parley/testing`: for tests of one's own actions and agents, under any test runner. */

export { ActionCheckError, checkAction, type ActionFault, type CheckActionOptions } from './check-action';
export { actionContext } from './context';
export { startParley, type TestParley } from './start';
