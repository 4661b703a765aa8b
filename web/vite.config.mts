import { defineConfig } from 'vite';

export default defineConfig({
  // The API may be mounted under any prefix.
  base: './',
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
