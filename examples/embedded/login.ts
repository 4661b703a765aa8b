import type { IncomingHttpHeaders } from 'node:http';

/** Stands in for the shop's session store. */
const CUSTOMERS = new Map([
  ['demo-1', 'cus_1'],
  ['demo-2', 'cus_2'],
]);

/** The customer whose cookie this is, if any. */
export function signedIn(headers: IncomingHttpHeaders): string | undefined {
  return CUSTOMERS.get(/(?:^|; )login=([\w-]+)/.exec(headers.cookie ?? '')?.[1] ?? '');
}
