/* `temporal-parley/testing`: for tests of one's own actions and agents, under any test runner. */

export {
  actionContext,
  ActionCheckError,
  checkAction,
  type ActionFault,
  type CheckActionOptions,
} from './check-action';
export { startParley, type TestParley } from './start';
