// `npm run pack:client`: packs `temporal-parley-client` from src/sdk/. Arguments after `--` go to `npm pack`.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { licenceNotice, prepare, ROOT } from './prepare.mjs';

/** Each entry point of the client, and the one of `temporal-parley` that it equals. */
const ENTRY_POINTS = {
  '.': './http',
  './ai-sdk': './ai-sdk',
  './openai-agents': './openai-agents',
  './langchain': './langchain',
  './react': './react',
};
const PEERS = ['@langchain/core', '@openai/agents', 'react'];
const STYLES = 'react/styles.css';
/** Copied in, so that the package needs nothing else. */
const INLINED = { code: 'eventsource-parser', types: '@standard-schema/spec' };
const SHAPES = 'object optional refine text integer oneOf list leaf seconds stringOr jsonObject'.split(' ');
const FORMATS = {
  import: { format: 'es', code: 'mjs', types: 'd.mts' },
  require: { format: 'cjs', code: 'cjs', types: 'd.cts' },
};

prepare();
const { build } = await import('vite');
const { default: ts } = await import('typescript');
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const folder = mkdtempSync(join(tmpdir(), 'parley-client-'));

const nameOf = (entry) => (entry === '.' ? 'index' : entry.slice(2));
const pick = (record, keys) => Object.fromEntries(keys.map((key) => [key, record[key]]));
const peers = { ...pick(manifest.peerDependencies, PEERS), ai: '>=6' };
const byEntry = (make) => Object.fromEntries(Object.keys(ENTRY_POINTS).map(make));

/** The source of what `temporal-parley` gives for this entry point. */
function sourceOf(entry, condition) {
  const target = manifest.exports[ENTRY_POINTS[entry]];
  return (target[condition] ?? target).default.replace('./dist/', 'src/').replace(/js$/, 'ts');
}

function write(path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}

/** Writes the declarations of the entry points, and of just what they import, under `types/`. */
function declareTypes() {
  const entries = Object.keys(ENTRY_POINTS).flatMap((entry) =>
    Object.keys(FORMATS).map((condition) => [entry, condition]),
  );
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT, {
    emitDeclarationOnly: true,
    noCheck: true,
    jsx: ts.JsxEmit.ReactJSX,
  });
  const sources = entries.map((each) => join(ROOT, sourceOf(...each)));
  ts.createProgram(sources, options).emit(undefined, (file, text) => {
    const path = posix.join('types', posix.relative(options.outDir, file));
    write(path, text.replaceAll(`'${INLINED.types}'`, `'${posix.relative(posix.dirname(path), 'inlined.cjs')}'`));
  });
  for (const [entry, condition] of entries) {
    const declarations = sourceOf(entry, condition).replace('src/', './types/').replace(/ts$/, 'js');
    write(`${nameOf(entry)}.${FORMATS[condition].types}`, `export * from '${declarations}';\n`);
  }
  cpSync(join(ROOT, 'node_modules', INLINED.types, 'dist/index.d.cts'), join(folder, 'inlined.d.cts'));
}

async function bundle(condition, entries, treeshake = true) {
  const { format, code } = FORMATS[condition];
  await build({
    root: ROOT,
    configFile: false,
    logLevel: 'warn',
    // Whatever NODE_ENV is here: React's production build lacks the other runtime.
    oxc: { jsx: { development: false } },
    build: {
      outDir: folder,
      emptyOutDir: false,
      minify: false,
      lib: {
        entry: Object.fromEntries(entries.map((entry) => [nameOf(entry), sourceOf(entry, condition)])),
        formats: [format],
        fileName: (_, name) => `${name}.${code}`,
      },
      rolldownOptions: {
        external: (id) => Object.keys(peers).some((peer) => `${id}/`.startsWith(`${peer}/`)),
        treeshake,
        output: { chunkFileNames: `chunks/[name]-[hash].${code}` },
      },
    },
  });
}

function exportsOf(entry) {
  const file = (extension) => `./${nameOf(entry)}.${extension}`;
  return Object.fromEntries(
    Object.entries(FORMATS).map(([condition, { code, types }]) => [
      condition,
      { types: file(types), default: file(code) },
    ]),
  );
}

try {
  for (const condition of Object.keys(FORMATS)) {
    await bundle(
      condition,
      Object.keys(ENTRY_POINTS).filter((entry) => entry !== './react'),
    );
    // The cards share no chunk, and so carry none of the shapes that the domain declares as it loads.
    await bundle(condition, ['./react'], {
      moduleSideEffects: false,
      propertyReadSideEffects: false,
      manualPureFunctions: SHAPES,
    });
  }
  declareTypes();
  cpSync(join(ROOT, 'src/sdk/README.md'), join(folder, 'README.md'));
  cpSync(join(ROOT, 'src/sdk', STYLES), join(folder, STYLES));
  write(
    'LICENSE',
    [readFileSync(join(ROOT, 'LICENSE'), 'utf8'), ...Object.values(INLINED).map(licenceNotice)].join('\n'),
  );
  const client = {
    name: `${manifest.name}-client`,
    description:
      "A client of Parley's REST API, with tools for agent frameworks and cards for React. It needs only fetch",
    ...pick(manifest, ['version', 'keywords', 'license', 'type', 'engines']),
    sideEffects: ['*.css'],
    main: './index.cjs',
    types: './index.d.cts',
    exports: {
      ...byEntry((entry) => [entry, exportsOf(entry)]),
      [`./${STYLES}`]: `./${STYLES}`,
      './package.json': './package.json',
    },
    typesVersions: { '*': byEntry((entry) => [nameOf(entry), [`./${nameOf(entry)}.d.cts`]]) },
    peerDependencies: peers,
    peerDependenciesMeta: Object.fromEntries(Object.keys(peers).map((peer) => [peer, { optional: true }])),
  };
  write('package.json', `${JSON.stringify(client, null, 2)}\n`);
  // Through npm's own script, since Windows runs `npm` only in a shell.
  const pack = [process.env.npm_execpath, 'pack', folder, ...process.argv.slice(2)];
  process.exitCode = spawnSync(process.execPath, pack, { cwd: process.env.INIT_CWD, stdio: 'inherit' }).status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
