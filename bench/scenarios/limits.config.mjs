import config from '../parley.config.mjs';

const [refund] = config.actions;
const limits = [{ name: 'shared', windowS: 86_400, max: 1e9, over: 'refuse' }];

export default { actions: [refund, { ...refund, code: 'limited', limits }] };
