import { setTimeout as pause } from 'node:timers/promises';
import { Random } from '../random';

export interface Reply<Body> {
  status: number;
  body: Body;
  /** When this command was first answered 200 or 202, by which Parley had promised not to lose it. */
  acceptedAt?: number;
}

interface Request {
  path: string;
  method?: 'DELETE';
  /** It is sent as JSON, unless it is a form's fields. */
  body?: object;
  key?: string;
  /** The statuses that end the request. Any other that is no reason to try again is a violation. */
  expected: number[];
}

/** Shorter than a freeze can be, so that clients give up on requests that are then handled after all. */
const PATIENCE_S = 6;
const WAIT_S = 10;
const RETRY_MS = { first: 250, longest: 2000 };
const TRY_AGAIN = [202, 429, 503];
/** The share of accepted writes that the network delivers again, and how much later at most. */
const REDELIVERY = { share: 0.15, withinMs: 4000 };

/** An API process on the earlier configuration rightly refuses the action and the agent that it lacks. */
function isFromRolledBackApi({ body }: Request, { status }: Reply<unknown>): boolean {
  return status === 400 && /"(code|agent)":"added"/.test(JSON.stringify(body ?? null));
}

/** A stubborn client of the API processes, which it takes in turn. */
export class Api {
  redelivered = 0;
  private requests = 0;

  constructor(
    private readonly urls: string[],
    private readonly seed: number,
    private readonly stop: AbortSignal,
  ) {}

  async get<Body>(path: string): Promise<Body> {
    return (await this.insist<Body>({ path, expected: [200] })).body;
  }

  /** Every page of a list. `path` has a query. */
  async list<Item>(path: string, cursor?: string): Promise<Item[]> {
    const query = `&limit=200${cursor ? `&cursor=${encodeURIComponent(cursor)}` : ''}`;
    const { items, next_cursor } = await this.get<{ items: Item[]; next_cursor: string | null }>(path + query);
    return next_cursor ? [...items, ...(await this.list<Item>(path, next_cursor))] : items;
  }

  /** Long-polls until `reached` holds. */
  async waitFor<Body>(path: string, reached: (body: Body) => boolean): Promise<Body> {
    for (;;) {
      const body = await this.get<Body>(`${path}${path.includes('?') ? '&' : '?'}wait=${WAIT_S}`);
      if (reached(body)) return body;
      await pause(RETRY_MS.first, undefined, { signal: this.stop });
    }
  }

  async create<Body>(path: string, body: object, key?: string): Promise<Body> {
    return (await this.insist<Body>({ path, body, key, expected: [200, 201, 202] })).body;
  }

  /** A create that may be refused with 409. */
  tryCreate<Body>(path: string, body: object, key: string): Promise<Reply<Body>> {
    return this.insist<Body>({ path, body, key, expected: [200, 201, 202, 409] });
  }

  /** Sends the same create to both API processes at once, and gives both results. */
  createTwice<Body>(path: string, body: object, key?: string): Promise<[Body, Body]> {
    return Promise.all([this.create<Body>(path, body, key), this.create<Body>(path, body, key)]);
  }

  /** Repeats a command until it has a verdict. */
  command<Body>(path: string, body: object, key?: string): Promise<Reply<Body>> {
    return this.insist({ path, body, key, expected: [200, 403, 409] });
  }

  /** After a lost reply, the repeat may find nothing. */
  async delete(path: string): Promise<void> {
    await this.insist({ path, method: 'DELETE', expected: [200, 404] });
  }

  /** A tool's error is a result, which has no `id`. */
  callTool(name: string, call: object): Promise<{ id?: string; suspended?: boolean }> {
    return this.create(`/v1/tools/${name}`, call);
  }

  /** Presses a button on a link's page. */
  submit(link: string, fields: Record<string, string>): Promise<unknown> {
    const body = new URLSearchParams(fields);
    return this.insist({ path: new URL(link).pathname, body, expected: [303, 403, 404, 409] });
  }

  private async insist<Body>(request: Request): Promise<Reply<Body>> {
    let acceptedAt: number | undefined;
    let turn = this.requests++;
    for (let gapMs = RETRY_MS.first; ; gapMs = Math.min(gapMs * 2, RETRY_MS.longest)) {
      const reply = await this.send<Body>(turn++, request).catch(() => undefined);
      if (reply && reply.status < 300) acceptedAt ??= Date.now();
      if (reply && request.expected.includes(reply.status)) {
        if (request.body && reply.status < 400) this.perhapsRedeliver(turn, request);
        return { ...reply, acceptedAt };
      }
      if (reply && !TRY_AGAIN.includes(reply.status) && !isFromRolledBackApi(request, reply)) {
        throw new Error(`${request.path} answered ${reply.status} ${JSON.stringify(reply.body)}`);
      }
      if (this.stop.aborted) throw new Error(`${request.path} was still answering ${reply?.status ?? 'nothing'}`);
      await pause(gapMs);
    }
  }

  /** Nobody reads the reply, so whatever it changes shows as a violation. */
  private perhapsRedeliver(turn: number, request: Request): void {
    const random = new Random(this.seed, 'redelivery', request.path, JSON.stringify(request.body));
    if (!random.chance(REDELIVERY.share)) return;
    this.redelivered++;
    pause(random.between(0, REDELIVERY.withinMs))
      .then(() => this.send(turn, request))
      .catch(() => undefined);
  }

  private async send<Body>(turn: number, { path, method, body, key }: Request): Promise<Reply<Body>> {
    const isForm = body instanceof URLSearchParams;
    const response = await fetch(`${this.urls[turn % this.urls.length]}${path}`, {
      method,
      redirect: 'manual',
      ...(body && { method: 'POST', body: isForm ? body : JSON.stringify(body) }),
      headers: {
        ...(body && !isForm && { 'content-type': 'application/json' }),
        ...(key && { 'idempotency-key': key }),
      },
      signal: AbortSignal.timeout((PATIENCE_S + (path.includes('wait=') ? WAIT_S : 0)) * 1000),
    });
    return { status: response.status, body: (await (isForm ? response.text() : response.json())) as Body };
  }
}
