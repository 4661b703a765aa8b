// eslint-disable-next-line @typescript-eslint/no-explicit-any -- this stands for any HTTP client, with no types of Parley's
export type Reply = any;

/** All that a caller of Parley needs: JSON over HTTP. */
export function restClient(url: string) {
  async function call(path: string, init?: RequestInit): Promise<Reply> {
    const response = await fetch(`${url}/v1${path}`, init);
    const body: Reply = await response.json();
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${body.detail ?? body.code}`);
    return body;
  }
  const get = (path: string) => call(path);
  function post(path: string, body: object, key?: string): Promise<Reply> {
    const headers = { 'content-type': 'application/json', ...(key && { 'idempotency-key': key }) };
    return call(path, { method: 'POST', headers, body: JSON.stringify(body) });
  }
  /** A proposal whose preview is slow comes back `preparing`, with no prompt yet. */
  async function propose(body: object, key?: string): Promise<Reply> {
    const action = await post('/actions', body, key);
    return action.status === 'preparing' ? get(`/actions/${action.id}?wait=60`) : action;
  }
  return { url, get, post, propose };
}

export type Rest = ReturnType<typeof restClient>;

export const QUESTION = {
  questions: [{ prompt: 'Your bookshelf arrives on Friday. When are you at home?', options: ['Morning', 'Afternoon'] }],
};

export const refundOf = (orderId: string) => ({
  code: 'refund_order',
  arguments: { order_id: orderId },
  customer: { id: 'cus_1' },
});

/** A refund over $200, which needs a manager too. Each message but the first answers what billing is waiting for. */
export const REFUND_CHAT = [
  { text: 'I would like a refund', by: 'cus_1' },
  { text: 'It is A-1006', by: 'cus_1' },
  { text: 'yes please', by: 'cus_1' },
  { text: 'approved', by: 'mia' },
];
