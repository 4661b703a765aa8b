import { isDeepStrictEqual } from 'node:util';
import type { DataConverter } from '@temporalio/common';

/** Lays Parley's converter over the host's, unless that would leave the host unable to read its own payloads. */
export function mergeConverters(host: DataConverter = {}, ours: DataConverter = {}): DataConverter {
  const given = Object.entries(ours).filter(([, value]) => value !== undefined) as [keyof DataConverter, unknown][];
  for (const [name, value] of given) {
    if ([host[name] ?? []].flat().length === 0 || isDeepStrictEqual(host[name], value)) continue;
    throw new Error(
      `\`dataConverter.${name}\` in Parley's configuration would replace the one that you gave Temporal. ` +
        "Leave it out of Parley's configuration, which then uses yours, or give both the same one.",
    );
  }
  return { ...host, ...Object.fromEntries(given) };
}

/** Parley reads outcomes straight from Temporal's histories, where an externally stored payload is only a reference. */
export function checkConverter(converter: DataConverter | undefined): void {
  if (!converter?.externalStorage) return;
  throw new Error(
    "Parley cannot read payloads that `dataConverter.externalStorage` has moved out of Temporal's history. " +
      'Give Parley a worker and a client without it, on a task queue of its own. Steps reach it with `{ taskQueue }`.',
  );
}
