import { check, tally, type Section } from './check';

/** A workflow that has not completed, after everything has had time to. */
export interface Leftover {
  id: string;
  type: string;
  status: string;
  /** The tasks that it is trying again. */
  failing: string[];
}

export interface SystemStory {
  /** Each fault that struck, as `worker kill`. */
  faults: string[];
  /** Each workflow that the operator struck, as `terminate in a batch`. */
  strikes: string[];
  /** How many rejected promises the hooks left behind. */
  rejections: number;
  /** How many requests were delivered again after they had been accepted. */
  redelivered: number;
  clients: { name: string; trouble?: string }[];
  processes: { name: string; deaths: Date[] }[];
  leftovers: Leftover[];
}

export function checkSystem(story: SystemStory): Section {
  const { faults, strikes, rejections, redelivered, clients, processes, leftovers } = story;
  return {
    title: 'System',
    figures: {
      'process faults': faults.length,
      ...tally(faults),
      'workflows struck by the operator': strikes.length,
      ...tally(strikes),
      'rejections left by hooks': rejections,
      'requests delivered twice': redelivered,
      ...tally(leftovers.map(({ type, status }) => `${type} ${status.toLowerCase()}`)),
    },
    checks: [
      check('every client got to its end, with no unexpected reply', clients, ({ name, trouble }) => {
        return trouble && `${name}: ${trouble}`;
      }),
      check('no workflow failed, or is stuck on a failing task', leftovers, ({ id, status, failing }) => {
        return (status !== 'RUNNING' || failing.length > 0) && `${id} is ${status} ${failing.join(', ')}`;
      }),
      check('no process ended by itself', processes, ({ name, deaths }) => {
        return deaths.length > 0 && `${name} ended at ${deaths.map((at) => at.toISOString()).join(', ')}`;
      }),
    ],
  };
}
