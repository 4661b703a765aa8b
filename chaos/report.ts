import type { Check, Section } from './checks/check';

/** Enough to start from. One cause often breaks a rule hundreds of times. */
const SHOWN = 10;

export function violationsIn(sections: Section[]): number {
  return sections.flatMap(({ checks }) => checks.flatMap(({ violations }) => violations)).length;
}

function linesOf({ rule, examined, violations }: Check): string[] {
  if (violations.length === 0) return [`  ok    ${rule} (${examined})`];
  const shown = violations.slice(0, SHOWN).map((violation) => `          ${violation}`);
  return [`  FAIL  ${rule} (${violations.length} of ${examined})`, ...shown];
}

export function render(sections: Section[]): string {
  const parts = sections.map(({ title, figures, checks }) => {
    const counts = Object.entries(figures).map(([name, count]) => `${count} ${name}`);
    return [title, `  ${counts.join(', ')}`, ...checks.flatMap(linesOf)].join('\n');
  });
  return `\n${parts.join('\n\n')}\n`;
}
