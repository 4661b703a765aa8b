function* factsOf(schema, path, isRequest) {
  const { properties = {}, required = [], items, anyOf, oneOf, enum: values = [], description, ...rest } = schema;
  // A union of objects that may also be null is a union within a union.
  const variants = (anyOf ?? oneOf ?? []).flatMap((each) => (each.anyOf?.[0].properties ? each.anyOf : each));
  // A limit in bytes has no keyword, and is stated in words.
  const bytes = /(\d+) bytes/.exec(description)?.[1];
  const keywords = Object.entries({ ...rest, ...(bytes && { maxBytes: Number(bytes) }) }).sort();
  const isScalar = (variant) => !variant.properties && !variant.items && !variant.enum;
  const kinds = variants.map((variant) => (isScalar(variant) ? JSON.stringify(variant) : variant.type));
  const said = [...keywords.map(([key, value]) => `${key}=${JSON.stringify(value)}`), ...new Set(kinds.sort())];
  yield `${path}: ${said.join(' ') || 'anything'}`;

  for (const value of values) yield `${path} may be ${value}`;
  // To require more of a request is a break. To promise more of a reply is not.
  if (isRequest && schema.properties) yield `${path} requires [${required.toSorted()}]`;
  if (items) yield* factsOf(items, `${path}[]`, isRequest);
  for (const [name, field] of Object.entries(properties)) {
    yield* factsOf(field, `${path}.${name}${isRequest || required.includes(name) ? '' : '?'}`, isRequest);
  }
  for (const variant of variants.filter((each) => !isScalar(each))) {
    const tag = Object.values(variant.properties ?? {}).find((field) => 'const' in field);
    yield* factsOf(variant, tag ? `${path}<${tag.const}>` : path, isRequest);
  }
}

function* operationFacts(route, { operationId: id, description, parameters, requestBody, responses }) {
  yield `${id} is ${route}`;
  for (const role of /Open to: (.*)\./.exec(description)[1].split(', ')) yield `${id} is open to ${role}`;
  yield `${id} requires [${parameters.filter(({ required }) => required).map(({ name }) => name)}]`;
  for (const { name, in: place, schema } of parameters) yield* factsOf(schema, `${id} ${place}.${name}`, true);
  if (requestBody) yield* factsOf(requestBody.content['application/json'].schema, `${id} body`, true);
  for (const [status, { content = {} }] of Object.entries(responses)) {
    for (const [type, { schema }] of Object.entries(content)) {
      yield `${id} answers ${status} ${type}`;
      yield* factsOf(schema, `${id} reply`, false);
    }
  }
}

/** An OpenAPI document without its prose. */
export function openApiFacts({ paths, components }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, spec]) => [...operationFacts(`${method.toUpperCase()} ${path}`, spec)]),
  );
  const { schema } = components.responses.Problem.content['application/problem+json'];
  return [...new Set([...operations, ...factsOf(schema, 'problem', false)])];
}
