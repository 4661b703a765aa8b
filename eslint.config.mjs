import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** The folders of `src/` that each one may import. Imports run one way, towards `domain/`. */
const MAY_IMPORT = {
  domain: [],
  json: ['domain'],
  sdk: ['domain'],
  config: ['domain', 'json', 'connectors'],
  store: ['domain'],
  temporal: ['domain', 'config', 'client'],
  tools: ['domain', 'json', 'config'],
  agent: ['domain', 'json', 'tools'],
  workflows: ['domain'],
  journal: ['domain', 'config', 'store', 'temporal', 'client'],
  connectors: ['domain', 'json', 'config', 'client'],
  client: ['domain', 'json', 'config', 'store', 'temporal', 'journal', 'tools', 'connectors'],
  activities: ['domain', 'json', 'config', 'store', 'temporal', 'journal', 'client', 'tools', 'connectors'],
  api: ['domain', 'json', 'config', 'temporal', 'client', 'tools', 'connectors'],
};

/** These put the parts together, and may import any of them. */
const ASSEMBLERS = ['cli', 'testing', 'plugin'];

/** These may name the types of any folder, since a type leaves nothing in a bundle. */
const ANY_TYPES = ['workflows', 'client', 'config'];

const NO_WORKER = {
  regex: '^@temporalio/(worker|activity|workflow|plugin)',
  message: "This folder must load without the worker's native module.",
};

const SANDBOXED = {
  regex: '^(?!\\.|@temporalio/(workflow|common|workflow/lib/global-attributes)$)',
  message: 'Keep the workflow sandbox small.',
};

/** The packages that a folder must do without. */
const BANNED_PACKAGES = {
  domain: { regex: '^[^.]', message: 'The domain is pure: no packages and no Node built-ins.' },
  workflows: SANDBOXED,
  agent: { regex: '^(@temporalio/|@fastify/|fastify)', message: 'The child loads neither Temporal nor Fastify.' },
  sdk: { regex: '^(node:|@temporalio/|@fastify/|fastify)', message: 'The SDK needs only `fetch`.' },
  temporal: NO_WORKER,
  journal: NO_WORKER,
  tools: NO_WORKER,
  config: NO_WORKER,
  store: NO_WORKER,
  client: NO_WORKER,
  api: NO_WORKER,
};

/** Folders inside folders go no deeper than this. `../http` is a different folder at each depth. */
const DEPTHS = [1, 2, 3];

function importRule(folder, allowed, depth) {
  const others = [...Object.keys(MAY_IMPORT), ...ASSEMBLERS].filter(
    (name) => name !== folder && !allowed.includes(name),
  );
  const layers = {
    regex: `^(\\.\\./){${depth}}(${others.join('|')})(/|$)`,
    message: `src/${folder} may import only: ${allowed.join(', ') || 'itself'}.`,
    allowTypeImports: ANY_TYPES.includes(folder),
  };
  const patterns = [layers, BANNED_PACKAGES[folder]].filter(Boolean);
  return {
    files: [`src/${folder}/${'*/'.repeat(depth - 1)}*.ts`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
  };
}

const UNUSED = { argsIgnorePattern: '^_', varsIgnorePattern: '^_', ignoreRestSiblings: true };

export default defineConfig(
  globalIgnores(['dist', 'coverage', '**/.parley']),
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.{ts,tsx}'],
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
  Object.entries(MAY_IMPORT).flatMap(([folder, allowed]) => DEPTHS.map((depth) => importRule(folder, allowed, depth))),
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
