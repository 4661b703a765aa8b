import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { reasonOf } from '../errors';

export type Progress = (line: string) => void;

export interface Release {
  version: string;
  /** The SHA-256 of each archive, by the platform in its name. */
  hashes: Record<string, string>;
}

/** The only release of the Temporal CLI that is ever downloaded. It holds server 1.31.0. */
export const PINNED: Release = {
  version: '1.7.0',
  hashes: {
    darwin_amd64: 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
    darwin_arm64: '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
    linux_amd64: '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
    linux_arm64: 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
  },
};

/** Often enough to show that a slow install is alive, and seldom enough for a CI log. */
export const PROGRESS_EVERY_MS = 3_000;
/** A slow download may take as long as it needs. Only a silent one is given up. */
const STALL_MS = 30_000;

/** Saves what `url` serves, and gives its SHA-256. */
export async function download(url: URL, file: string, progress: Progress): Promise<string> {
  const abort = new AbortController();
  const stall = setTimeout(() => abort.abort(new Error(`${url.host} stopped answering`)), STALL_MS);
  try {
    const response = await fetch(url, { signal: abort.signal }).catch((error: Error) => {
      throw new Error(`cannot reach ${url.host}: ${reasonOf(error.cause ?? error)}`);
    });
    if (!response.ok) throw new Error(`${url.host} answered ${response.status} for ${url.pathname}`);
    return await save(response, file, progress, () => stall.refresh());
  } finally {
    clearTimeout(stall);
  }
}

async function save(response: Response, file: string, progress: Progress, onData: () => void): Promise<string> {
  const total = Number(response.headers.get('content-length'));
  const hash = createHash('sha256');
  let received = 0;
  let reportedAt = 0;
  async function* chunks(): AsyncIterable<Uint8Array> {
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      onData();
      hash.update(chunk);
      received += chunk.length;
      if (Date.now() - reportedAt >= PROGRESS_EVERY_MS) {
        reportedAt = Date.now();
        progress(`  ${megabytes(received)}${total ? ` of ${megabytes(total)}` : ''} MB`);
      }
      yield chunk;
    }
  }
  await pipeline(chunks(), createWriteStream(file));
  return hash.digest('hex');
}

function megabytes(bytes: number): string {
  return (bytes / 1e6).toFixed(1);
}
