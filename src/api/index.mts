// What `import` gets. Node would otherwise take the whole CommonJS module for the default export.
export { parleyApi, parleyApi as default, type ParleyApiOptions } from './index.js';
