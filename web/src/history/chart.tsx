import type { AuditSummary } from '../../../src/domain/journal/summary';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { formatCount } from '../../../src/sdk/react/ui/text';
import { parley } from '../api/client';
import type { Filters } from '../api/lists';

/** From the bottom of a bar to its top. A status that is not named here is `open`. */
const OUTCOMES = {
  done: { label: 'Done', statuses: ['succeeded'] },
  declined: { label: 'Declined', statuses: ['declined'] },
  expired: { label: 'Expired', statuses: ['expired'] },
  failed: { label: 'Failed or refused', statuses: ['failed', 'errored', 'refused'] },
  cancelled: { label: 'Cancelled', statuses: ['cancelled'] },
  open: { label: 'Still open', statuses: [] as string[] },
};
type Outcome = keyof typeof OUTCOMES;
const ALL = Object.keys(OUTCOMES) as Outcome[];
const SHARES = { approved: 'Approved', declined: 'Declined', expired: 'Left to expire' } as const;

type Day = AuditSummary['days'][number];
const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
const outcomeOf = (status: string): Outcome => ALL.find((name) => OUTCOMES[name].statuses.includes(status)) ?? 'open';

function countOf(days: Day[], outcome?: Outcome): number {
  const all = days.flatMap(({ statuses }) => statuses);
  return sum(all.map(({ status, count }) => (!outcome || outcomeOf(status) === outcome ? count : 0)));
}

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeZone: 'UTC' });
const dateOf = ({ date }: Day): string => DATE.format(new Date(date));

/** Never 100% or 0% unless it is so, since "always approved" is what a team acts on. */
function formatShare(part: number, whole: number): string {
  const percent = (100 * part) / whole;
  if (part > 0 && percent < 1) return '<1%';
  return part < whole && percent > 99 ? '>99%' : `${Math.round(percent)}%`;
}

function formatSeconds(seconds: number): string {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 1)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${+(seconds / 3600).toFixed(1)} h` : `${+(seconds / 86_400).toFixed(1)} days`;
}

function Bars({ days, outcomes }: { days: Day[]; outcomes: Outcome[] }) {
  const most = Math.max(...days.map((day) => countOf([day])));
  // A few days get no wider bars than a fortnight.
  const width = 0.76 * Math.min(days.length / 14, 1);
  const ends = days.filter((_day, index) => index === 0 || index === days.length - 1);
  return (
    <div class="bars" role="img" aria-label={`Actions by day and outcome, at most ${formatCount(most)} a day`}>
      <span>{formatCount(most)} a day</span>
      <svg viewBox={`0 0 ${days.length} 100`} preserveAspectRatio="none">
        {days.map((day, index) => {
          const counts = outcomes.map((outcome) => [outcome, countOf([day], outcome)] as const).filter(([, n]) => n);
          const told = counts.map(([outcome, count]) => `\n${OUTCOMES[outcome].label}: ${formatCount(count)}`);
          let y = 100;
          return (
            <g key={day.date}>
              <title>{dateOf(day) + told.join('')}</title>
              <rect x={index} width={1} height={100} />
              {counts.map(([outcome, count]) => {
                const height = (100 * count) / most;
                y -= height;
                return <rect key={outcome} class={outcome} x={index + (1 - width) / 2} {...{ y, width, height }} />;
              })}
            </g>
          );
        })}
      </svg>
      <p>
        {ends.map((day) => (
          <span key={day.date}>{dateOf(day)}</span>
        ))}
      </p>
    </div>
  );
}

function Numbers({ days, outcomes }: { days: Day[]; outcomes: Outcome[] }) {
  return (
    <details>
      <summary>Numbers by day</summary>
      <div class="by-day" role="region" aria-label="Numbers by day" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {['Day', ...outcomes.map((outcome) => OUTCOMES[outcome].label)].map((label) => (
                <th key={label} scope="col">
                  {label}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {[...days].reverse().map((day) => (
              <tr key={day.date}>
                <th scope="row">{dateOf(day)}</th>
                {outcomes.map((outcome) => (
                  <td key={outcome}>{formatCount(countOf([day], outcome))}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </details>
  );
}

function Decisions({ summary: { decisions, median_decision_s: median } }: { summary: AuditSummary }) {
  const { automatic, ...byPeople } = decisions;
  const asked = sum(Object.values(byPeople));
  const figures = [
    ...Object.entries(SHARES).map(([name, label]) => [
      label,
      formatShare(byPeople[name as keyof typeof SHARES], asked),
    ]),
    ['Median time to decide', median === null ? '–' : formatSeconds(median)],
  ];
  return (
    <div>
      <h2>{asked > 0 ? `Of ${formatCount(asked)} put to people` : 'People have decided none'}</h2>
      {asked > 0 && (
        <dl>
          {figures.map(([label, figure]) => (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{figure}</dd>
            </div>
          ))}
        </dl>
      )}
      {automatic > 0 && <p class="quiet">{formatCount(automatic)} approved by a policy or a grant.</p>}
    </div>
  );
}

/** What became of the actions that match `filters`. */
export function Chart({ filters, refreshes }: { filters: Filters; refreshes: number }) {
  const { timeZone: time_zone } = Intl.DateTimeFormat().resolvedOptions();
  const { data: summary, problem } = useQuery(
    (signal) => parley.audit.summary({ ...filters, time_zone }, { signal }),
    [JSON.stringify(filters), refreshes],
  );
  if (problem) return <p class="quiet">The chart could not be read.</p>;
  if (!summary?.days.length) return null;
  const { days, partial } = summary;
  const outcomes = ALL.filter((outcome) => countOf(days, outcome) > 0);
  const total = countOf(days);
  return (
    <section class="chart" aria-label="Summary">
      <div>
        <h2>
          {partial && 'The newest '}
          {formatCount(total)} {total === 1 ? 'action' : 'actions'}
          {days.length > 1 && ` in ${days.length} days`}, by day of {filters.date ? 'ending' : 'proposal'}
        </h2>
        <Bars {...{ days, outcomes }} />
        <ul>
          {outcomes.map((outcome) => (
            <li key={outcome} class={outcome}>
              {OUTCOMES[outcome].label} <b>{formatCount(countOf(days, outcome))}</b>
            </li>
          ))}
        </ul>
      </div>
      <Decisions summary={summary} />
      <Numbers {...{ days, outcomes }} />
    </section>
  );
}
