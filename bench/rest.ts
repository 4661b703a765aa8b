import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Reply {
  id: string;
  status: string;
  created_at: string;
  workflow_id: string;
  seq: number;
  items: { kind: string; seq: number }[];
}

/** The API, over `node:http`, which takes less of the two cores from what is measured than `fetch` does. */
export class Rest {
  private readonly agent = new Agent({ keepAlive: true });

  constructor(readonly url: string) {}

  get<Body = Reply>(path: string): Promise<Body> {
    return this.call('GET', path);
  }

  post<Body = Reply>(path: string, body: object = {}): Promise<Body> {
    return this.call('POST', path, JSON.stringify(body));
  }

  private call<Body>(method: string, path: string, body?: string): Promise<Body> {
    return new Promise((resolve, reject) => {
      const options = { method, agent: this.agent, headers: { 'content-type': 'application/json' } };
      request(this.url + path, options, (response) => {
        const ok = (response.statusCode ?? 500) < 300;
        text(response).then(
          (reply) => (ok ? resolve(JSON.parse(reply) as Body) : reject(new Error(`${path}: ${reply}`))),
          reject,
        );
      })
        .on('error', reject)
        .end(body);
    });
  }
}
