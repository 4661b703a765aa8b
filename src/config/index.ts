export { checkConfig, ConfigError } from './check';
export * from './settings';
