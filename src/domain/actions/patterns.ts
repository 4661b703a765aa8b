/* Rules are given to tools, and `guards` to codes, by name or by a pattern in which `*` stands for any text. */

function matches(pattern: string, name: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return pattern === name;
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return name.length - last.length >= from && name.endsWith(last);
}

/** The exact name, or else the longest of the patterns that match. More than one is a tie. */
export function bestPatterns(patterns: readonly string[], name: string): string[] {
  if (patterns.includes(name)) return [name];
  const matching = patterns.filter((pattern) => matches(pattern, name));
  const longest = Math.max(...matching.map((pattern) => pattern.length));
  return matching.filter((pattern) => pattern.length === longest);
}

/** An exact name wins over a pattern, a longer pattern over a shorter, and then the one that is written first. */
export function ruleFor<Rule>(rules: Readonly<Record<string, Rule>> | undefined, name: string): Rule | undefined {
  const [best] = bestPatterns(Object.keys(rules ?? {}), name);
  return best === undefined ? undefined : rules?.[best];
}
