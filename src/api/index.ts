export { parleyApi, parleyApi as default, type ParleyApiOptions } from './plugin';
