import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { Shell } from '../../src/agent/shell';
import { runTool, selectTools } from '../../src/agent/tools';
import { allEnd, directory, linesOf } from './support';

const shells: Shell[] = [];
afterAll(() => shells.forEach((shell) => shell.close()));

function workspace(files = {}) {
  const root = directory(files);
  const shell = new Shell(root);
  shells.push(shell);
  const use = (name: string, input: object) => runTool(selectTools().get(name), input, { root, shell });
  return { root, use, text: async (name: string, input: object) => (await use(name, input)).text };
}

const failure = (text: string) => ({ ok: false, text: expect.stringContaining(text) });

test('read gives a window of lines and says how to go on', async () => {
  const { use, text } = workspace({ 'a.txt': 'one\ntwo\nthree\n', 'b.bin': 'a\0b', 'long.txt': '界'.repeat(99_999) });
  expect(await text('read', { path: 'a.txt', offset: 2, limit: 1 })).toBe('two\n[1 more lines. Go on with offset 3.]');
  expect(await use('read', { path: 'a.txt', offset: 9 })).toEqual(failure('only 3 lines'));
  expect(await use('read', { path: 'b.bin' })).toEqual(failure('not a text file'));
  expect(await use('read', { path: 'none' })).toEqual(failure('does not exist'));
  expect(await text('read', { path: 'long.txt' })).toMatch(/^界{16384}\n\[Cut at 48 KiB/);
});

test('edit replaces text as it is written, and only where it is not ambiguous', async () => {
  const { root, use } = workspace({ latin: Buffer.from('café', 'latin1') });
  await use('write', { path: 'new/dir/a.txt', content: 'x.x y' });
  const edit = (more) => use('edit', { path: 'new/dir/a.txt', new_string: '$&', ...more });
  expect(await edit({ old_string: 'x' })).toEqual(failure('2 times'));
  expect(await edit({ old_string: 'z' })).toEqual(failure('is not in'));
  expect(await edit({ path: 'latin', old_string: 'c' })).toEqual(failure('not UTF-8'));
  await edit({ old_string: 'x', replace_all: true });
  expect(linesOf(root, 'new/dir/a.txt')).toEqual(['$&.$& y']);
});

test.each([
  ['one\r\ntwo\r\nthree\r\n', 'one\ntwo', '1\n2', '1\r\n2\r\nthree\r\n'],
  ['one\r\ntwo', 'two', '2\n3', 'one\r\n2\r\n3'],
  ['one\ntwo\n', 'one\r\ntwo', '1\r\n2', '1\n2\n'],
  ['a\nb\r\nc\r\nd\n', 'b\nc', 'x\ny', 'a\nx\r\ny\r\nd\n'],
])('edit keeps the line endings of %j', async (content, old_string, new_string, expected) => {
  const { root, use } = workspace({ file: content });
  await use('edit', { path: 'file', old_string, new_string });
  expect(readFileSync(path.join(root, 'file'), 'utf8')).toBe(expected);
});

test('find and grep look at every depth, but not into dependencies or binaries', async () => {
  const files = { 'a.ts': 'Alpha', 'src/b.ts': 'x\nalpha', 'src/c.md': 'alpha', bin: 'alpha\0' };
  const { text } = workspace({ ...files, 'node_modules/d.ts': 'alpha' });
  expect(await text('find', { pattern: '*.ts' })).toBe('a.ts\nsrc/b.ts');
  expect(await text('find', { pattern: './src/**/*.{md,txt}' })).toBe('src/c.md');
  expect(await text('grep', { pattern: '^al' })).toBe('src/b.ts:2:alpha\nsrc/c.md:1:alpha');
  expect(await text('grep', { pattern: 'ALPHA', glob: '*.ts', ignore_case: true })).toBe(
    'a.ts:1:Alpha\nsrc/b.ts:2:alpha',
  );
  expect(await text('grep', { pattern: 'x', path: 'src/b.ts' })).toBe('src/b.ts:1:x');
  expect(await text('grep', { pattern: 'omega' })).toBe('No matches.');
});

test('grep caps its results, and gives up on a pattern that backtracks without end', async () => {
  const { use, text } = workspace({ many: 'b\n'.repeat(900), slow: `${'a'.repeat(60)}!` });
  expect((await text('grep', { pattern: 'b' })).split('\n')).toHaveLength(501);
  expect(await use('grep', { pattern: '(' })).toEqual(failure('Invalid regular expression'));
  expect(await use('grep', { pattern: '^(a+)+$' })).toEqual(failure('too long'));
});

test('no file tool leaves the working directory, by a path or by a link', async () => {
  const outside = directory({ 'note.txt': 'private' });
  const { root, use, text } = workspace({ '..odd': 'inside' });
  symlinkSync(outside, `${root}/folder`);
  symlinkSync(`${outside}/note.txt`, `${root}/file`);
  symlinkSync(`${outside}/new.txt`, `${root}/dangling`);
  symlinkSync('..odd', `${root}/near`);

  const paths = [`${outside}/note.txt`, `../${path.basename(outside)}/note.txt`, `${root}-twin/a`];
  for (const path of [...paths, 'folder', 'folder/note.txt', 'folder/new/a', 'file', 'dangling', 'dangling/a']) {
    for (const tool of ['read', 'write', 'edit', 'grep', 'find']) {
      const input = { path, content: 'x', old_string: 'private', new_string: 'x', pattern: '.*' };
      expect(await use(tool, input)).toEqual(failure('outside the working directory'));
    }
  }
  expect(await text('grep', { pattern: 'private' })).toBe('No matches.');
  expect(await text('find', { pattern: '../**/note.txt' })).toBe('No matches.');
  expect(await text('read', { path: `${root}/near` })).toBe('inside');
  expect(readdirSync(outside)).toEqual(['note.txt']);
  expect(readFileSync(`${outside}/note.txt`, 'utf8')).toBe('private');
});

test('no file tool writes hooks, or waits on a named pipe', async () => {
  const { root, use } = workspace();
  execFileSync('mkfifo', [`${root}/pipe`]);
  expect(await use('read', { path: 'pipe' })).toEqual(failure('not a regular file'));
  expect(await use('write', { path: 'pipe', content: '' })).toEqual(failure('not a regular file'));
  expect(await use('write', { path: '.parley/hooks.json', content: '{}' })).toEqual(failure('configures hooks'));
  expect(existsSync(`${root}/.parley`)).toBe(false);
});

test('bash gives both streams and the status, and keeps both ends of a long output', async () => {
  const { use, text } = workspace();
  expect(await use('bash', { command: 'cat; echo out; echo err >&2; exit 3' })).toEqual(failure('3.\nout\n\nerr'));
  const long = await text('bash', { command: 'seq 1000000' });
  expect(long).toMatch(/^1\n2\n[^]*characters left out[^]*\n1000000\n$/);
  expect(long.length).toBeLessThan(13_000);
});

test('a command that times out is killed with all that it started, in other process groups too', async () => {
  const { root, use } = workspace();
  const regroup = process.platform === 'linux' ? 'set -m;' : '';
  const command = `trap '' TERM; sleep 50 & echo $! $$; ${regroup} sleep 50 & echo $!; wait`;
  const result = await use('bash', { command: `{ ${command}; } > pids`, timeout_s: 1.5 });
  expect(result).toEqual(failure('timed out after 1.5 s'));
  await allEnd(linesOf(root, 'pids').flatMap((line) => line.split(' ')));
});
