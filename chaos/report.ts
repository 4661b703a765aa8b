import { AT_MOST_ONE_ROW } from './checks/actions';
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

/** The run as one row of the table in docs/reference/guarantees.md, under that table's head. */
export function summaryTable(seed: number, sections: Section[], seconds: number): string {
  const figure = (title: string, name: string): number =>
    sections.find((section) => section.title.startsWith(title))?.figures[name] ?? 0;
  const paidTwice = sections
    .flatMap(({ checks }) => checks)
    .flatMap(({ rule, violations }) => (rule === AT_MOST_ONE_ROW ? violations : []));
  const columns = {
    Seed: seed,
    Actions: figure('Actions', 'proposed'),
    Confirmed: figure('Actions', 'confirmed'),
    Reconciled: figure('Actions', 'reconciled'),
    'Process faults': figure('System', 'process faults'),
    'Struck by the operator': figure('System', 'workflows struck by the operator'),
    'Rejections left': figure('System', 'rejections left by hooks'),
    'Paid twice': paidTwice.length,
    Violations: violationsIn(sections),
    'Control: paid twice': `${figure('Control', 'paid more than once')} of ${figure('Control', 'refunds')}`,
    Time: `${Math.round(seconds)} s`,
  };
  const rows = [Object.keys(columns), Object.keys(columns).map(() => '---'), Object.values(columns)];
  return rows.map((cells) => `| ${cells.join(' | ')} |\n`).join('');
}
