import { join } from 'node:path';
import ts from 'typescript';
import { dereferenced } from '../api/openapi';
import { withParley } from '../support/parley';
import { folderWith } from '../support/processes';
import { openApiFacts } from './openapi-facts';
import { promised, SURFACES, without } from './surface';
import { ENTRY_POINTS, typeFacts } from './type-facts';

jest.setTimeout(120_000);

test.each(Object.keys(SURFACES))('%s holds: nothing is broken, and nothing new is unrecorded', async (name) => {
  const today = await SURFACES[name]();
  expect({ broken: without(promised(name), today), unrecorded: without(today, promised(name)) }).toEqual({
    broken: [],
    unrecorded: [],
  });
});

test('a removed route, a changed field and a new requirement are breaks, and a new optional field is not', async () => {
  const document = await withParley({}, { worker: false }, async ({ api }) =>
    dereferenced((await api.get('/openapi.json')).body),
  );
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

test('a change deep inside an exported type is a break, and renaming a type that is not exported is not', () => {
  const factsOf = (name, fields) => {
    const text = `interface ${name} { ${fields} }\nexport declare function get(): Promise<${name}[]>;\nexport {};`;
    return typeFacts([['sample', join(folderWith({ 'index.d.ts': text }), 'index.d.ts')]], []);
  };
  const before = factsOf('Row', 'id: string; status: "a" | "b"');
  expect(without(before, factsOf('Item', 'id: string; status: "a" | "b" | "c"; more?: 1'))).toEqual([]);
  expect(without(before, factsOf('Row', 'id: string | null; status: "a" | "c"'))).toEqual([
    'typeof get(0 required)[][].id: string',
    'typeof get(0 required)[][].status may be b',
  ]);
});

test('every public export has an example', () => {
  const files = ENTRY_POINTS.map(([, file]) => file);
  const options = { module: ts.ModuleKind.Node20, noLib: true, types: [] };
  // Other packages' types are not needed for this, and take seconds to read.
  const fileExists = (path) => !path.includes('node_modules') && ts.sys.fileExists(path);
  const program = ts.createProgram(files, options, { ...ts.createCompilerHost(options), fileExists });
  const checker = program.getTypeChecker();
  const exported = files
    .flatMap((file) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))))
    .map((symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol));
  const lacksExample = (symbol) => !symbol.getJsDocTags(checker).some(({ name }) => name === 'example');
  expect(exported.length).toBeGreaterThan(100);
  expect(exported.filter(lacksExample).map(({ name }) => name)).toEqual([]);
});
