import { dirname, join, relative, sep } from 'node:path';
import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** The folders of `src/` that each one may import. Each names only those before it here, so no two import each other. */
const MAY_IMPORT = {
  domain: [],
  json: ['domain'],
  sdk: ['domain'],
  gateway: ['domain', 'sdk'],
  config: ['domain'],
  store: ['domain'],
  temporal: ['domain', 'config'],
  connectors: ['domain', 'config'],
  tools: ['domain', 'json', 'config'],
  agent: ['domain', 'json', 'tools'],
  journal: ['domain', 'config', 'store', 'temporal'],
  client: ['domain', 'json', 'config', 'store', 'temporal', 'journal', 'tools', 'connectors'],
  api: ['domain', 'json', 'config', 'temporal', 'client', 'tools', 'connectors'],
  activities: ['domain', 'json', 'config', 'store', 'temporal', 'journal', 'client', 'tools', 'connectors'],
  workflows: ['domain', 'activities'],
  plugin: ['domain', 'config', 'client', 'activities', 'workflows'],
  cli: ['domain', 'config', 'store', 'temporal', 'client', 'sdk', 'gateway', 'agent', 'api', 'plugin'],
  testing: ['domain', 'config', 'sdk', 'activities', 'api', 'plugin', 'cli'],
  types: ['domain', 'config', 'connectors', 'client'],
  index: ['domain', 'config', 'connectors', 'plugin', 'types'],
};

const NO_WORKER = {
  regex: '^@temporalio/(worker|activity|workflow|plugin)',
  message: "This folder must load without the worker's native module.",
};

const SANDBOXED = {
  regex: '^(?!\\.|@temporalio/(workflow|common|workflow/lib/global-attributes)$)',
  message: 'Keep the workflow sandbox small.',
};

const ONLY_TYPES_OF_ACTIVITIES = {
  regex: '^(\\.\\./)+activities(/|$)',
  message: "A workflow names its activities' types, and never loads their code.",
  allowTypeImports: true,
};

/** The packages that a folder must do without. */
const BANNED_PACKAGES = {
  domain: { regex: '^[^.]', message: 'The domain is pure: no packages and no Node built-ins.' },
  agent: { regex: '^(@temporalio/|@fastify/|fastify)', message: 'The child loads neither Temporal nor Fastify.' },
  sdk: { regex: '^(node:|@temporalio/|@fastify/|fastify)', message: 'The SDK needs only `fetch`.' },
  gateway: { regex: '^(@temporalio/|@fastify/|fastify)', message: 'The gateway speaks only HTTP to Parley.' },
  temporal: NO_WORKER,
  journal: NO_WORKER,
  tools: NO_WORKER,
  config: NO_WORKER,
  store: NO_WORKER,
  client: NO_WORKER,
  api: NO_WORKER,
};

/** Every way to name a module: `import`, `export … from`, `import()` as a value or a type, and `require`. */
const SPECIFIER = [
  ':matches(ImportDeclaration, ExportNamedDeclaration, ExportAllDeclaration, ImportExpression) > Literal.source',
  'TSImportType > Literal.source',
  'TSExternalModuleReference > Literal',
  'CallExpression[callee.name="require"] > Literal',
].join(', ');

/** The folder of `src/` that a path is in, or the name of a file that is directly in `src/`. */
function partOf(path) {
  return (
    relative(join(import.meta.dirname, 'src'), path)
      .split(sep)[0]
      .replace(/\.m?[jt]s$/, '') || 'index'
  );
}

/** Holds `MAY_IMPORT`. It resolves each path, which the patterns of `no-restricted-imports` cannot. */
const layers = {
  create(context) {
    const from = partOf(context.filename);
    const allowed = MAY_IMPORT[from] ?? [];
    return {
      [SPECIFIER](node) {
        if (!String(node.value).startsWith('.')) return;
        const to = partOf(join(dirname(context.filename), node.value));
        if (to === from || allowed.includes(to)) return;
        context.report({ node, message: `src/${from} may import only: ${allowed.join(', ') || 'itself'}.` });
      },
    };
  },
};

const UNUSED = { argsIgnorePattern: '^_', varsIgnorePattern: '^_', ignoreRestSiblings: true };

export default defineConfig(
  globalIgnores(['dist', 'coverage', '**/.parley']),
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.{ts,mts,tsx}'],
    extends: [ts.configs.recommended],
    rules: {
      '@typescript-eslint/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
      '@typescript-eslint/no-unused-vars': ['error', UNUSED],
    },
  },
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/no-unused-vars': ['error', UNUSED],
      // Activities and Fastify hooks must return promises even where they await nothing.
      '@typescript-eslint/require-await': 'off',
    },
  },
  {
    files: ['src/**/*.{ts,mts,tsx}'],
    plugins: { parley: { rules: { layers } } },
    rules: { 'parley/layers': 'error' },
  },
  Object.entries(BANNED_PACKAGES).map(([folder, pattern]) => ({
    files: [`src/${folder}/**/*.{ts,mts,tsx}`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns: [pattern] }] },
  })),
  {
    files: ['src/workflows/**/*.ts'],
    rules: {
      '@typescript-eslint/no-restricted-imports': ['error', { patterns: [SANDBOXED, ONLY_TYPES_OF_ACTIVITIES] }],
    },
  },
  {
    files: ['src/domain/**'],
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: 'The domain has no clock: take `now` as an argument.' },
        { object: 'Math', property: 'random', message: 'The domain is deterministic.' },
      ],
    },
  },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
);
