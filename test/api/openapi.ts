/** An OpenAPI document with each named schema written out where it is used. */
export function dereferenced(document) {
  const inline = (node) => {
    if (Array.isArray(node)) return node.map(inline);
    if (typeof node !== 'object' || node === null) return node;
    const name = /^#\/components\/schemas\/(.+)/.exec(node.$ref)?.[1];
    if (name) return inline(document.components.schemas[name]);
    return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, inline(value)]));
  };
  return inline(document);
}
