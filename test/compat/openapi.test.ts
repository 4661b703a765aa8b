import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dereferenced } from '../api/openapi';
import { withParley } from '../support/parley';
import { openApiFacts } from './openapi-facts';

const linesOf = (name) =>
  readFileSync(join(__dirname, '../fixtures/openapi', name), 'utf8')
    .split(/\r?\n/)
    .filter(Boolean);

function without(facts, others) {
  const known = new Set(others);
  return facts.filter((fact) => !known.has(fact));
}

let document;
beforeAll(() =>
  withParley({}, { worker: false }, async ({ api }) => {
    document = dereferenced((await api.get('/openapi.json')).body);
  }),
);

test('the API keeps each fact of the last release, except those that changed.txt lists', () => {
  expect(without(linesOf('released.txt'), openApiFacts(document))).toEqual(linesOf('changed.txt').sort());
});

test('a removed route, a changed field and a new requirement are breaks, and a new optional field is not', () => {
  const brokenBy = (change) => {
    const changed = structuredClone(document);
    const { requestBody, responses } = changed.paths['/v1/tokens'].post;
    change(
      changed.paths,
      requestBody.content['application/json'].schema,
      responses[201].content['application/json'].schema,
    );
    return without(openApiFacts(document), openApiFacts(changed));
  };
  expect(brokenBy((paths) => delete paths['/v1/rooms'].get)).toContain('rooms.list is GET /v1/rooms');
  expect(brokenBy((_, body) => body.required.push('ttl_s'))).toEqual(['tokens.create body requires [subject]']);
  expect(brokenBy((_, _body, reply) => (reply.properties.token.type = 'number'))).toHaveLength(1);
  expect(brokenBy((_, _body, reply) => reply.required.pop())).toHaveLength(1);
  expect(brokenBy((_, body) => (body.properties.note = { type: 'string' }))).toEqual([]);
});
