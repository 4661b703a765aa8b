import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { PINNED } from '../../src/cli/temporal/download';
import { locateTemporalCli } from '../../src/cli/temporal/locate';
import { folderWith } from '../support/processes';

const PLATFORM = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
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

const ARCHIVE = archiveOf('echo download');
const pinning = (bytes) => ({
  version: '1.7.0',
  hashes: { [PLATFORM]: createHash('sha256').update(bytes).digest('hex') },
});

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
  const locate = (env = {}, release = pinning(ARCHIVE)) =>
    locateTemporalCli((line) => lines.push(line), { HOME: home, PARLEY_TEMPORAL_DOWNLOAD_URL: url, ...env }, release);
  try {
    await use({ locate, lines, requests, cache: join(home, '.cache/parley') });
  } finally {
    server.close().closeAllConnections();
  }
}

const serving = (bytes) => (response) => response.end(bytes);

test('the Temporal CLI comes from TEMPORAL_CLI, the PATH, the cache and conda-forge, in that order', () =>
  withMachine(serving(ARCHIVE), async ({ locate, requests }) => {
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
  withMachine(serving(ARCHIVE), async ({ locate, lines, requests, cache }) => {
    const PATH = programs({ micromamba: script('echo no network >&2; exit 1') });
    expect(says(await locate({ PATH }))).toBe('download');
    expect(await locate({ PATH })).toBe(join(cache, 'temporal'));
    expect(requests).toEqual(['/archive']);
    expect(lines.join('\n')).toMatch(/from conda-forge[^]*from Temporal's download[^]*[\d.]+ MB[^]*Installed/);
  }));

test('an archive without the pinned hash is never run, whatever is served beside it', () => {
  const ran = join(folderWith(), 'ran');
  const other = archiveOf(`echo > ${ran}`);
  const respond = (response, path) => response.end(path === '/archive' ? other : pinning(other).hashes[PLATFORM]);
  return withMachine(respond, async ({ locate, cache }) => {
    await expect(locate({}, PINNED)).rejects.toThrow(`is not temporal_cli_${PINNED.version}_${PLATFORM}.tar.gz`);
    expect([existsSync(ran), readdirSync(cache)]).toEqual([false, []]);
  });
});

test('a platform with no pinned hash downloads nothing, and is told how to install', () =>
  withMachine(serving(ARCHIVE), async ({ locate, requests }) => {
    await expect(locate({}, { ...PINNED, hashes: {} })).rejects.toThrow(/no hash[^]*docs\.temporal\.io\/cli/);
    expect(requests).toEqual([]);
  }));

test('two installs at once both end with a working program', () =>
  withMachine(serving(ARCHIVE), async ({ locate, cache }) => {
    expect((await Promise.all([locate(), locate()])).map(says)).toEqual(['download', 'download']);
    expect(readdirSync(cache)).toEqual(['temporal']);
  }));

const BROKEN = archiveOf('echo wrong architecture >&2; exit 1');

test.each(
  [
    ['an error status', (response) => response.writeHead(503).end(), /answered 503/],
    ['a dropped connection', (response) => response.destroy(), /cannot reach 127\.0\.0\.1/],
    ['a sign-in page', serving('<html>Sign in</html>'), /its SHA-256 is/],
    ['half an archive', serving(ARCHIVE.subarray(0, 60)), /its SHA-256 is/],
    ['a program that does not run', serving(BROKEN), /wrong architecture/, pinning(BROKEN)],
  ].map(([name, respond, reason, release]) => ({ name, respond, reason, release })),
)('a download that gives $name leaves nothing in the cache, and says how to install', ({ respond, reason, release }) =>
  withMachine(respond, async ({ locate, cache }) => {
    const { message } = await locate({}, release).catch((error) => error);
    expect(message).toMatch(reason);
    expect(message).toMatch(/^[^\n]*brew install temporal[^\n]*TEMPORAL_CLI\.$/);
    expect(readdirSync(cache)).toEqual([]);
  }),
);

test('a TEMPORAL_CLI that cannot be run is an error, and nothing else is tried', () =>
  withMachine(serving(ARCHIVE), async ({ locate, cache }) => {
    const folder = folderWith({ plain: 'text' });
    for (const TEMPORAL_CLI of [join(folder, 'missing'), join(folder, 'plain'), folder]) {
      await expect(locate({ TEMPORAL_CLI })).rejects.toThrow(`TEMPORAL_CLI is ${TEMPORAL_CLI}, which is not`);
    }
    expect(existsSync(cache)).toBe(false);
  }));

test('the PATH is searched past folders, dead links and files that cannot be run', async () => {
  const dead = folderWith();
  symlinkSync(join(dead, 'gone'), join(dead, 'temporal'));
  const folders = [
    folderWith({ 'temporal/x': '' }),
    dead,
    folderWith({ temporal: '' }),
    programs({ temporal: 'right' }),
  ];
  expect(readFileSync(await locateTemporalCli(() => {}, { PATH: folders.join(':') }), 'utf8')).toBe('right');
});
