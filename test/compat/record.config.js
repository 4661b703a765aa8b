const { projects, ...settings } = require('../../jest.config.js');

const integration = projects.find(({ displayName }) => displayName === 'integration');

module.exports = { ...settings, ...integration, rootDir: '../..', testMatch: ['**/compat/record.ts'] };
