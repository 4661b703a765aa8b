import { gzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { createServer } from '../../src/api/server';
import { restClient } from '../support/rest';

async function withApi(settings, use) {
  const connection = Connection.lazy({ address: process.env.PARLEY_TEST_TEMPORAL });
  const server = createServer({ ...settings, client: new Client({ connection }) });
  try {
    await use(restClient(await server.listen({ port: 0, host: '127.0.0.1' })));
  } finally {
    await server.close();
    await connection.close();
  }
}

const auth = { keys: [{ key: 'service-key-for-the-console', role: 'service' }] };

test('the page and its files need no credential, are small, and may load nothing from outside', async () => {
  await withApi({ auth }, async (api) => {
    const page = await api.get('/');
    expect([page.status, page.headers.get('cache-control')]).toEqual([200, 'no-cache']);
    const policy = page.headers.get('content-security-policy');
    expect(policy).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);

    const files = [...page.body.matchAll(/(?:src|href)="([^"]+)"/g)].map(([, url]) => url);
    expect(files).toHaveLength(3);
    for (const file of files) {
      expect(file).toMatch(/^\.\/assets\//);
      const { status, headers, body } = await api.get(file.slice(1));
      expect(gzipSync(body).length).toBeLessThan(100 * 1024);
      expect([headers.get('content-encoding'), headers.get('vary')]).toEqual([
        'gzip',
        expect.stringMatching(/accept-encoding/i),
      ]);
      const plain = await api.get(file.slice(1), { 'accept-encoding': 'identity' });
      expect([plain.headers.get('content-encoding'), plain.body]).toEqual([null, body]);
      expect([status, headers.get('cache-control')]).toEqual([200, expect.stringContaining('immutable')]);
    }
    for (const path of ['/assets/none.js', '/assets/', '/assets/%00']) {
      expect([400, 403, 404]).toContain((await api.get(path)).body.status);
    }
    expect((await api.get('/docs')).headers.get('content-security-policy')).not.toBe(policy);
  });
});

test('console: false serves no page', async () => {
  await withApi({ console: false }, async (api) => {
    expect((await api.get('/')).body).toMatchObject({ status: 404, code: 'not_found' });
  });
});

test('/v1/me tells each caller who it is, and only a service where the Temporal UI is', async () => {
  const settings = {
    auth: { ...auth, tokenSecret: 's'.repeat(40) },
    console: { temporalUiUrl: 'http://localhost/ui/' },
  };
  await withApi(settings, async (api) => {
    const service = api.as(auth.keys[0].key);
    const scope = { subject: 'kim', session_ids: ['s1'], room_ids: ['r1'] };
    const { token } = (await service.post('/v1/tokens', scope)).body;
    expect((await api.get('/v1/me')).status).toBe(401);
    expect((await api.as(token).get('/v1/me')).body).toEqual({
      role: 'person',
      ...scope,
      names: ['user:kim'],
      workflows_url: null,
    });
    expect((await service.get('/v1/me')).body).toMatchObject({
      role: 'service',
      workflows_url: 'http://localhost/ui/namespaces/default/workflows',
    });
  });
});
