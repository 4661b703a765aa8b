import { checkConfig } from '../../src/config';

const remote = { url: undefined, secret: 'secret' };

test.each([
  ['actions.0.url', { actions: [{ code: 'pay', description: 'Pay', input: {}, ...remote }] }],
  ['agents.ada.url', { agents: { ada: remote } }],
  ['channels.chat.url', { channels: { chat: remote } }],
  ['webhooks.0.url', { webhooks: [remote] }],
])('an unset %s is refused at start, with a hint at its environment variable', (path, config) => {
  expect(() => checkConfig(config)).toThrow(
    `Bad configuration: ${path}: must be an http:// or https:// URL; is its environment variable set?`,
  );
});
