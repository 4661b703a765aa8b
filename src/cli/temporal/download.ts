import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { reasonOf } from '../errors';

export type Progress = (line: string) => void;

/** Often enough to show that a slow install is alive, and seldom enough for a CI log. */
export const PROGRESS_EVERY_MS = 3_000;
/** A slow download may take as long as it needs. Only a silent one is given up. */
const STALL_MS = 30_000;
/** Object stores answer 403 for a file that is not there, and a mirror that wants a signed URL 400 or 401. */
const NOT_SERVED = [400, 401, 403, 404];

/**
 * Saves the archive at `url`, which may also be Temporal's JSON that names one, and checks it against the
 * `checksums.txt` that each release publishes beside its archives.
 */
export async function downloadArchive(url: URL, file: string, progress: Progress): Promise<void> {
  const abort = new AbortController();
  const stall = setTimeout(() => abort.abort(new Error(`${url.host} stopped answering`)), STALL_MS);
  try {
    let asked = url;
    let response = await get(asked, abort.signal);
    if (response.headers.get('content-type')?.includes('json')) {
      const { archiveUrl } = (await response.json()) as { archiveUrl?: string };
      if (!archiveUrl) throw new Error(`${url.host} named no archive`);
      asked = new URL(archiveUrl, response.url);
      response = await get(asked, abort.signal);
    }
    const checksum = await save(response, file, progress, () => stall.refresh());
    // A release may redirect its archive to a store that has nothing beside it, or a mirror the whole release.
    const places = new Set([asked, response.url].map((place) => new URL('checksums.txt', place).href));
    const published = (
      await Promise.all([...places].map((href) => publishedChecksums(new URL(href), abort.signal)))
    ).flat();
    if (published.length === 0) progress('  No checksum is served beside this archive, so it was not checked.');
    else if (published.includes(checksum)) progress('  It matches its published checksum.');
    else throw new Error(`the archive's SHA-256, ${checksum}, is not among its published checksums`);
  } finally {
    clearTimeout(stall);
  }
}

async function get(url: URL, signal: AbortSignal, alsoAccepted: number[] = []): Promise<Response> {
  const response = await fetch(url, { signal }).catch((error: Error) => {
    throw new Error(`cannot reach ${url.host}: ${reasonOf(error.cause ?? error)}`);
  });
  if (response.ok || alsoAccepted.includes(response.status)) return response;
  throw new Error(`${url.host} answered ${response.status} for ${url.pathname}`);
}

/** Gives the SHA-256 of what it saved. */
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

/** The file has the form that `sha256sum` writes. A mirror may rename an archive, so names are not compared. */
async function publishedChecksums(url: URL, signal: AbortSignal): Promise<string[]> {
  const response = await get(url, signal, NOT_SERVED);
  const text = await response.text();
  return response.ok ? (text.toLowerCase().match(/\b[\da-f]{64}\b/g) ?? []) : [];
}

function megabytes(bytes: number): string {
  return (bytes / 1e6).toFixed(1);
}
