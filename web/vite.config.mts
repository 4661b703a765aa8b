import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { defineConfig } from 'vite';

export default defineConfig({
  // The API may be mounted under any prefix.
  base: './',
  // The cards are written for React, which is over half of the script's budget by itself.
  resolve: { alias: { react: 'preact/compat' } },
  plugins: [
    {
      // The cards' classes and CSS variables have a prefix for the sake of other people's pages. This page is our own.
      name: 'unprefixed-cards',
      enforce: 'pre',
      transform: (code, id) => (id.includes('/src/sdk/react/') ? code.replaceAll('parley-', '') : undefined),
    },
    {
      name: 'gzipped-copies',
      writeBundle({ dir = '' }, bundle) {
        for (const name of Object.keys(bundle).filter((name) => name.startsWith('assets/')))
          writeFileSync(join(dir, `${name}.gz`), gzipSync(readFileSync(join(dir, name))));
      },
    },
  ],
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    modulePreload: false,
  },
  // `npx vite web`, beside a running `npm start`.
  server: { proxy: { '/v1': { target: 'http://127.0.0.1:7470', changeOrigin: false } } },
});
