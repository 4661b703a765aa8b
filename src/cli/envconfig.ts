// The build replaces this module with a copy of the package. As a dependency, it would bring users a second,
// older `@temporalio/common`.
export { loadClientConnectConfig } from '@temporalio/envconfig';
