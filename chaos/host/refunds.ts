import { mishapOf } from '../schedule';
import type { Ledger } from './ledger';
import { failure, suffer } from './mishaps';

/** How the host of each action keeps an abandoned attempt from committing late. None of them dedupes. */
export const GUARDS = {
  fenced: 'fence',
  brief: 'fence',
  in_worker: 'fence',
  added: 'fence',
  staged: 'fence',
  automatic: 'fence',
  limited: 'fence',
  pooled: 'fence',
  pausable: 'fence',
  remembered: 'fence',
  deferred: 'fence',
  punctual: 'deadline',
  blind: 'none',
  control: 'none',
} as const;
export type RefundCode = keyof typeof GUARDS;

export interface RefundCall {
  code: RefundCode;
  arguments: { order_id: string; amount?: number };
  idempotency_key: string;
  attempt: number;
  confirmed_by: string | null;
  approved_by?: string[];
  deadline: string | null;
}

type Found = { outcome: 'applied'; message: string } | { outcome: 'not_applied'; safe_to_retry: boolean };

/** A `deferred` payout whose order ends in this is pending at every `reconcile`. */
export const BY_WEBHOOK = '-by-webhook';

const REFUNDED = { message: 'Refunded' };

export async function execute(
  seed: number,
  ledger: Ledger,
  {
    code,
    arguments: { order_id, amount },
    idempotency_key: key,
    attempt,
    confirmed_by,
    approved_by,
    deadline,
  }: RefundCall,
  hangUp: () => void,
): Promise<{ message: string }> {
  const pay = async (): Promise<void> => {
    const paid = await ledger.pay(
      { order_id, key, attempt, confirmed_by, amount, approved_by },
      GUARDS[code] === 'deadline' ? deadline : null,
    );
    if (!paid) throw failure('retryable_failed');
  };
  await suffer(mishapOf(seed, order_id, attempt), pay, hangUp);
  return REFUNDED;
}

export async function reconcile(ledger: Ledger, { code, idempotency_key, attempt }: RefundCall): Promise<Found> {
  const fences = GUARDS[code] === 'fence';
  const paid = await ledger.wasPaid(idempotency_key, fences ? attempt : null);
  return paid ? { outcome: 'applied', ...REFUNDED } : { outcome: 'not_applied', safe_to_retry: fences };
}
