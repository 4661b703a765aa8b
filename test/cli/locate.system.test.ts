import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { findProgram, locateTemporalCli } from '../../src/cli/temporal/locate';
import { folderWith } from '../support/processes';

const script = (body: string) => `#!/bin/sh\n${body}\n`;
const says = (program: string) => execFileSync(program, ['--version'], { encoding: 'utf8' }).trim();

function programs(files: Record<string, string>) {
  const folder = folderWith(files);
  for (const name of Object.keys(files)) chmodSync(join(folder, name), 0o755);
  return folder;
}

function archiveOf(body: string) {
  return execFileSync('tar', [
    '-czf',
    '-',
    '-C',
    programs({ temporal: script(body), LICENSE: '' }),
    'temporal',
    'LICENSE',
  ]);
}

/** Makes the prefix that `micromamba create --prefix` would. */
const MICROMAMBA = script(`
  case "$*" in *"--channel conda-forge temporalio-cli") ;; *) exit 2 ;; esac
  while [ "$1" != --prefix ]; do shift; done
  mkdir -p "$2/bin" && printf '#!/bin/sh\\necho conda\\n' > "$2/bin/temporal" && chmod +x "$2/bin/temporal"`);

/** Lends a machine with nothing on it, whose download server is on loopback. */
async function withMachine(respond, use) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    respond(response, request.url);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const home = folderWith();
  const url = `http://127.0.0.1:${server.address().port}/archive`;
  const lines = [];
  const locate = (env = {}) =>
    locateTemporalCli((line) => lines.push(line), { HOME: home, PARLEY_TEMPORAL_DOWNLOAD_URL: url, ...env });
  try {
    await use({ locate, lines, requests, cache: join(home, '.cache/parley') });
  } finally {
    server.close().closeAllConnections();
  }
}

const serving = (body: string) => (response) => response.end(archiveOf(body));

test('the Temporal CLI comes from TEMPORAL_CLI, the PATH, the cache and conda-forge, in that order', () =>
  withMachine(serving('echo download'), async ({ locate, requests }) => {
    const named = join(programs({ mine: script('echo named') }), 'mine');
    const onPath = programs({ temporal: script('echo path') });
    const conda = programs({ micromamba: MICROMAMBA });
    const brokenConda = programs({ micromamba: script('exit 1') });

    expect(says(await locate({ PATH: conda }))).toBe('conda');
    expect(says(await locate({ PATH: brokenConda }))).toBe('conda');
    expect(says(await locate({ PATH: onPath }))).toBe('path');
    expect(says(await locate({ PATH: onPath, TEMPORAL_CLI: named }))).toBe('named');
    expect(requests).toEqual([]);
  }));

test('when conda-forge fails it is downloaded for this platform, once, with progress', () =>
  withMachine(serving('echo download'), async ({ locate, lines, requests, cache }) => {
    const PATH = programs({ micromamba: script('echo no network >&2; exit 1') });
    expect(says(await locate({ PATH }))).toBe('download');
    expect(await locate({ PATH })).toBe(join(cache, 'temporal'));
    expect(requests).toEqual([
      expect.stringMatching(`^/archive\\?platform=${process.platform}&arch=(amd64|arm64)$`),
      '/checksums.txt',
    ]);
    expect(lines.join('\n')).toMatch(/from conda-forge[^]*from Temporal's download[^]*[\d.]+ MB[^]*Installed/);
  }));

const ARCHIVE = archiveOf('echo download');
const listing = (bytes) =>
  `${'0'.repeat(64)}  other.zip\n${createHash('sha256').update(bytes).digest('hex')}  cli.tar.gz\n`;

/** Answers as Temporal's download service does: with the address of an archive, which has its checksums beside it. */
const release = (answerChecksums) => (response, path) => {
  if (path === '/v1/cli.tar.gz') return response.end(ARCHIVE);
  if (path === '/v1/checksums.txt') return answerChecksums(response);
  response.setHeader('content-type', 'application/json').end(JSON.stringify({ archiveUrl: '/v1/cli.tar.gz' }));
};

test.each([
  ['that matches its published checksum', (response) => response.end(listing(ARCHIVE)), /matches its published/],
  ['with no checksum beside it', (response) => response.writeHead(404).end(), /was not checked/],
])('a download %s is installed, and says so', (_, answerChecksums, line) =>
  withMachine(release(answerChecksums), async ({ locate, lines }) => {
    expect(says(await locate())).toBe('download');
    expect(lines.join('\n')).toMatch(line);
  }),
);

test('an archive that redirects to a store is checked against the checksums beside its own address', () => {
  const redirecting = (response, path) => {
    if (path === '/store/blob') return response.end(ARCHIVE);
    if (path === '/store/checksums.txt') return response.writeHead(403).end();
    if (path === '/checksums.txt') return response.end(listing('another archive'));
    response.writeHead(302, { location: '/store/blob' }).end();
  };
  return withMachine(redirecting, ({ locate }) =>
    expect(locate()).rejects.toThrow('not among its published checksums'),
  );
});

test('two installs at once both end with a working program', () =>
  withMachine(serving('echo download'), async ({ locate, cache }) => {
    expect((await Promise.all([locate(), locate()])).map(says)).toEqual(['download', 'download']);
    expect(readdirSync(cache)).toEqual(['temporal']);
  }));

test.each([
  ['an error status', (response) => response.writeHead(503).end(), /answered 503/],
  ['a dropped connection', (response) => response.destroy(), /cannot reach 127\.0\.0\.1/],
  [
    'another archive than the published one',
    release((response) => response.end(listing('other'))),
    /not among its published/,
  ],
  ['an error for its checksums', release((response) => response.writeHead(500).end()), /answered 500 for .*checksums/],
  ['a sign-in page', (response) => response.end('<html>Sign in</html>'), /tar/],
  ['half an archive', (response) => response.end(archiveOf('echo download').subarray(0, 60)), /tar/],
  ['a program that does not run', serving('echo wrong architecture >&2; exit 1'), /wrong architecture/],
])('a download that gives %s leaves nothing in the cache, and says how to install', (_, respond, reason) =>
  withMachine(respond, async ({ locate, cache }) => {
    const { message } = await locate().catch((error) => error);
    expect(message).toMatch(reason);
    expect(message).toMatch(/^[^\n]*brew install temporal[^\n]*TEMPORAL_CLI\.$/);
    expect(readdirSync(cache)).toEqual([]);
  }),
);

test('a TEMPORAL_CLI that cannot be run is an error, and nothing else is tried', () =>
  withMachine(serving('echo download'), async ({ locate, cache }) => {
    const folder = folderWith({ plain: 'text' });
    for (const TEMPORAL_CLI of [join(folder, 'missing'), join(folder, 'plain'), folder]) {
      await expect(locate({ TEMPORAL_CLI })).rejects.toThrow(`TEMPORAL_CLI is ${TEMPORAL_CLI}, which is not`);
    }
    expect(existsSync(cache)).toBe(false);
  }));

test('the PATH is searched past folders, dead links and files that cannot be run', () => {
  const dead = folderWith();
  symlinkSync(join(dead, 'gone'), join(dead, 'temporal'));
  const folders = [
    folderWith({ 'temporal/x': '' }),
    dead,
    folderWith({ temporal: '' }),
    programs({ temporal: 'right' }),
  ];
  expect(readFileSync(findProgram('temporal', { PATH: folders.join(':') }), 'utf8')).toBe('right');
});
