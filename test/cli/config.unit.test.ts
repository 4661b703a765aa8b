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

test('a webhook that names no known event is refused at start, with the names that it may mean', () => {
  const webhook = {
    url: 'https://example.com',
    secret: `whsec_${'a'.repeat(32)}`,
    events: ['action.*', 'action.exec'],
  };
  expect(() => checkConfig({ webhooks: [webhook] })).toThrow(/webhooks.0.events.*"action.exec".*action.executing/);
});
