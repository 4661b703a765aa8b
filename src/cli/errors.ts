/** A failure that the user can fix. It is printed as one line, with no stack. */
export class CliError extends Error {
  override readonly name = 'CliError';
}

/** What was thrown, as one line. */
export function reasonOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  // gRPC ends a failure to connect with a label, even if it has no note to give.
  return text
    .replace(/\.? Resolution note:\s*$/, '')
    .replace(/\s*\n\s*/g, ' ')
    .trim();
}

/** The `code` of a system error (`ENOENT`) or of a gRPC error (5). */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}
