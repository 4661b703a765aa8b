/** A model that lost a result and calls again would otherwise take the second outcome for the only one. */
export function withEarlier<Result extends { instruction: string }>(
  result: Result,
  earlier: Result | undefined,
): Result {
  if (!earlier) return result;
  const note =
    'This call repeats an earlier one, whose result is in `earlier` and still stands. About this call alone:';
  return { ...result, instruction: `${note} ${result.instruction}`, earlier };
}
