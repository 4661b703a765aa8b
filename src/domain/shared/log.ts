/** Where a client reports what it could not do but did not fail on. */
export interface Log {
  warn(message: string, fields?: object): void;
}
