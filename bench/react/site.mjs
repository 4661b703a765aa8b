// `node site.mjs 18|19 development|production`: serves page.jsx on loopback, rendered here and hydrated in the browser.
// The page's props are the JSON in its query.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import { build } from 'vite';

const [major, mode] = process.argv.slice(2);
process.env.NODE_ENV = mode;
const here = import.meta.dirname;

async function bundle(source) {
  const entry = join(here, 'entry.js');
  const [{ output }] = await build({
    configFile: false,
    logLevel: 'error',
    mode,
    define: { 'process.env.NODE_ENV': JSON.stringify(mode) },
    resolve: { alias: major === '18' ? { 'react-dom': 'react-dom18', react: 'react18' } : {} },
    plugins: [
      { name: 'entry', resolveId: (id) => (id === entry ? id : null), load: (id) => (id === entry ? source : null) },
    ],
    build: { write: false, minify: false, lib: { entry, name: 'site', formats: ['iife'] } },
  });
  return output[0].code;
}

const common = "import { createElement, version } from 'react'; import { Page } from './page.jsx';";
const [script, server] = await Promise.all([
  bundle(`${common} import { hydrateRoot } from 'react-dom/client'; globalThis.reactVersion = version;
    hydrateRoot(document.getElementById('app'), createElement(Page, JSON.parse(decodeURIComponent(location.search.slice(1)))));`),
  bundle(`${common} import { renderToString } from 'react-dom/server';
    export const render = (props) => renderToString(createElement(Page, props));`),
]);
const { render } = runInThisContext(`${server}; site`);

const STYLES = `${readFileSync(join(here, '../../src/sdk/react/styles.css'), 'utf8')}
  :root { color-scheme: light dark; font-family: system-ui, sans-serif }
  main { display: flex; flex-direction: column; gap: 12px; max-width: 40rem; margin: auto }
  h1, main > p { margin: 0 }`;

const htmlOf = (props) => `<!doctype html><html lang="en"><meta charset="utf-8"><title>Help</title>
  <meta name="viewport" content="width=device-width"><link rel="icon" href="data:,"><style>${STYLES}</style>
  <div id="app">${render(props)}</div><script src="/page.js"></script>`;

const site = createServer(({ url }, response) => {
  if (url === '/page.js') return response.setHeader('content-type', 'text/javascript').end(script);
  if (!url.startsWith('/?')) return response.writeHead(404).end();
  return response.setHeader('content-type', 'text/html').end(htmlOf(JSON.parse(decodeURIComponent(url.slice(2)))));
});
site.listen(0, '127.0.0.1', () => console.log(`The site is at http://127.0.0.1:${site.address().port}/`));
