import type { Customer } from '../actions/resource';
import { badRequest, ParleyError } from '../shared/errors';
import type { Resource } from '../shared/resource';
import { identifier, object, optional, parse } from '../shared/shape';

/* What the API's `/mcp` and the gateway's have in common. */

/** Clients give up after 60 s, and progress does not always extend that. */
export const DEFAULT_WAIT_S = 45;
const MAX_WAIT_S = 60;
const POLL_MS = 1000;

/** Whom an MCP client's calls are for. The application names these; the model cannot. */
export interface Address {
  sessionId: string;
  /** Without one, no action is offered. */
  customer?: Customer;
  turnId?: string;
  /** How long a call waits before it says `pending`. */
  waitS?: number;
}

/** Each of these may come in the URL's query or, since some clients drop the query, in a header. */
const HEADERS = {
  session_id: 'Parley-Session-Id',
  customer_id: 'Parley-Customer-Id',
  customer_type: 'Parley-Customer-Type',
  turn_id: 'Parley-Turn-Id',
} as const;

const name = optional(identifier);
const addressQuery = object({ session_id: name, customer_id: name, customer_type: name, turn_id: name, wait: name });

/** Reads the address of an HTTP request. An empty value counts as left out. */
export function addressIn(
  given: object,
  header: (name: string) => string | undefined,
  defaults: Partial<Address> = {},
): Address {
  const query = parse(addressQuery, Object.fromEntries(Object.entries(given).filter(([, value]) => value !== '')));
  const read = (field: keyof typeof HEADERS): string | undefined => {
    const [key, text] = [HEADERS[field], header(HEADERS[field])];
    const sent = text ? parse(object({ [key]: identifier }), { [key]: text })[key] : undefined;
    if (sent !== undefined && sent !== (query[field] ?? sent))
      throw badRequest(field, `differs from the header ${key}`);
    return query[field] ?? sent;
  };
  const [sessionId = defaults.sessionId, id, type] = [read('session_id'), read('customer_id'), read('customer_type')];
  if (sessionId === undefined) throw badRequest('session_id', `is required, in the URL or as ${HEADERS.session_id}`);
  if (id === undefined && type !== undefined) throw badRequest('customer_id', 'is required with customer_type');
  if (query.wait !== undefined && !(/^\d*\.?\d+$/.test(query.wait) && Number(query.wait) <= MAX_WAIT_S))
    throw badRequest('wait', `must be a number of seconds from 0 to ${MAX_WAIT_S}`);
  return {
    sessionId,
    customer: id === undefined ? defaults.customer : { id, type },
    turnId: read('turn_id'),
    waitS: query.wait === undefined ? defaults.waitS : Number(query.wait),
  };
}

/** Where a question or an action stands: still waiting, or ended, with what its tool gives. */
export type Progress =
  'pending' | { result: Record<string, unknown> } | { error: { code: number; message: string; data?: unknown } };

export type Task = {
  taskId: string;
  createdAt: string;
  lastUpdatedAt: string;
  ttlMs: null;
  pollIntervalMs: number;
} & (
  | { status: 'working' }
  | { status: 'cancelled' }
  | { status: 'completed'; result: Record<string, unknown> }
  | { status: 'failed'; error: { code: number; message: string; data?: unknown } }
);

/** A resource as a task of MCP's tasks extension. It lives as long as the resource does. A decline is `completed`. */
function taskOf({ id, status, created_at, timeline }: Subject, progress: Progress): Task {
  const task = {
    taskId: id,
    createdAt: created_at,
    lastUpdatedAt: timeline?.at(-1)?.at ?? created_at,
    ttlMs: null,
    pollIntervalMs: POLL_MS,
  };
  if (progress === 'pending') return { ...task, status: 'working' };
  if (status === 'cancelled') return { ...task, status };
  return 'error' in progress
    ? { ...task, status: 'failed', ...progress }
    : { ...task, status: 'completed', ...progress };
}

/** A question or an action. */
type Subject = Resource & {
  session_id: string;
  customer?: Customer | null;
  code?: string;
  timeline?: { at: string }[];
};

/** What the tasks of one session stand on. Each method throws as a client does. */
export interface TaskSource {
  owns(resource: Subject): boolean;
  get(id: string): Promise<Subject>;
  progress(id: string, resource: Subject): Promise<Progress>;
  cancel(id: string): Promise<unknown>;
}

/** The store of the SDK's tasks extension. It keeps nothing, so a task outlives every process. */
export class TaskStore {
  constructor(private readonly source: TaskSource) {}

  create(): Promise<never> {
    return Promise.reject(new Error('A task begins as a question or an action.'));
  }

  /** What a call that is pending gives. Undefined if the resource cannot be read just now. */
  async handle(id = ''): Promise<(Task & { resultType: 'task'; content: [] }) | undefined> {
    const resource = await this.find(id).catch(() => undefined);
    return resource && { ...taskOf(resource, 'pending'), resultType: 'task', content: [] };
  }

  async get(id: string): Promise<Task | undefined> {
    const before = await this.find(id);
    if (!before) return undefined;
    const progress = await this.source.progress(id, before);
    return taskOf(progress === 'pending' ? before : await this.source.get(id), progress);
  }

  /** No task asks its client for input, since the client is not the person. */
  async update(id: string): Promise<boolean> {
    return (await this.find(id)) !== undefined;
  }

  /** It is no error that a task has gone too far to be cancelled. */
  async cancel(id: string): Promise<boolean> {
    if (!(await this.find(id))) return false;
    await this.source.cancel(id).catch((error: unknown) => unless(error, [409, 410]));
    return true;
  }

  private async find(id: string): Promise<Subject | undefined> {
    const resource = await this.source.get(id).catch((error: unknown) => unless(error, [400, 404]));
    return resource && this.source.owns(resource) ? resource : undefined;
  }
}

function unless(error: unknown, statuses: number[]): undefined {
  if (error instanceof ParleyError && statuses.includes(error.status)) return undefined;
  throw error;
}
