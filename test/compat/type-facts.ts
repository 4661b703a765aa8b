import { join } from 'node:path';
import ts from 'typescript';
import manifest from '../../package.json';
import { ROOT } from '../support/processes';

export const ENTRY_POINTS = Object.entries(manifest.exports).flatMap(([path, target]) => {
  const types = (target.require ?? target).types;
  return types ? [[join(manifest.name, path), join(ROOT, types)]] : [];
});

const isForeign = ({ declarations = [] }) =>
  declarations.length > 0 && declarations.every((node) => node.getSourceFile().fileName.includes('/node_modules/'));

const isHidden = ({ name, valueDeclaration: node }) =>
  /^(#|__@|prototype$)/.test(name) ||
  (node && ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier) ||
  (node && ts.getJSDocTags(node).some(({ tagName }) => tagName.text === 'internal'));

/**
 * The built package's exports, member by member. Types are followed by structure, so that renaming or moving one that
 * is not exported changes nothing, and changing it does.
 */
export function typeFacts(entryPoints = ENTRY_POINTS, types = ['node']) {
  const options = { strict: true, module: ts.ModuleKind.Node20, lib: ['lib.es2023.d.ts'], types };
  const program = ts.createProgram(
    entryPoints.map(([, file]) => file),
    options,
  );
  const checker = program.getTypeChecker();
  const facts = new Set();

  const exported = entryPoints.flatMap(([entry, file]) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).flatMap((alias) => {
      const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
      const isValue = symbol.flags & ts.SymbolFlags.Value && !alias.declarations.some(ts.isTypeOnlyExportDeclaration);
      const value = isValue ? [[`typeof ${alias.name}`, checker.getTypeOfSymbol(symbol)]] : [];
      const type = symbol.flags & ts.SymbolFlags.Type ? [[alias.name, checker.getDeclaredTypeOfSymbol(symbol)]] : [];
      return [...value, ...type].map(([name, type]) => ({ entry, name, type }));
    }),
  );
  const names = new Map(exported.map(({ name, type }) => [type, name]).reverse());

  function members(type, path, within) {
    const note = (at, inner) => facts.add(`${at}: ${describe(inner, at, within)}`);
    const isMapped = type.objectFlags & ts.ObjectFlags.Mapped;
    const properties = type.getProperties().filter((each) => !isHidden(each) && (isMapped || !isForeign(each)));
    for (const property of properties) {
      const mark = property.flags & ts.SymbolFlags.Optional ? '?' : '';
      note(`${path}.${property.name}${mark}`, checker.getTypeOfSymbol(property));
    }
    for (const index of checker.getIndexInfosOfType(type)) note(`${path}[key]`, index.type);
    for (const base of type.isClassOrInterface() ? checker.getBaseTypes(type) : []) {
      if (base.symbol && isForeign(base.symbol)) facts.add(`${path} extends ${base.symbol.name}`);
    }
    for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
      note(`${path}(${signature.minArgumentCount} required)`, signature.getReturnType());
      signature.parameters.forEach((each, index) => note(`${path}(#${index + 1})`, checker.getTypeOfSymbol(each)));
    }
  }

  /** Says what a type is in a few words, and adds the facts of its parts. */
  function describe(type, path, outer) {
    const isComposite = type.flags & ts.TypeFlags.StructuredType && !(type.flags & ts.TypeFlags.Boolean);
    if (!isComposite) return checker.typeToString(type);
    if (outer.length > 0 && names.has(type)) return names.get(type);
    if (outer.includes(type)) return '(recursive)';
    const within = [...outer, type];

    if (type.isUnionOrIntersection()) {
      const words = type.types.filter((each) => each.isStringLiteral());
      for (const { value } of words) facts.add(`${path} may be ${value}`);
      const others = type.types.filter((each) => !words.includes(each)).map((each) => describe(each, path, within));
      const parts = new Set([...(words.length > 0 ? ['(a word)'] : []), ...others.sort()]);
      return [...parts].join(type.isUnion() ? ' | ' : ' & ');
    }
    const { symbol } = type;
    if (
      checker.isTupleType(type) ||
      (symbol && symbol.flags & ts.SymbolFlags.Type & ~ts.SymbolFlags.TypeLiteral && isForeign(symbol))
    ) {
      const isContainer = !symbol || /^(Readonly)?Array$|^Promise|^Async/.test(symbol.name);
      const items = isContainer
        ? checker.getTypeArguments(type).map((each) => describe(each, `${path}[]`, within))
        : [];
      return `${symbol?.name ?? 'Tuple'}${isContainer ? `<${items.join(', ')}>` : ''}`;
    }
    members(type, path, within);
    return type.getCallSignatures().length > 0 ? 'function' : 'object';
  }

  for (const { entry, name, type } of exported) {
    facts.add(`${entry} exports ${name}`);
    facts.add(`${name}: ${describe(type, name, [])}`);
  }
  return [...facts];
}
