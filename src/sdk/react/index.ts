'use client';

/* `temporal-parley/react`. The console draws the same cards, with Preact standing in for React. */

export { LABELS, type Labels } from './labels';
export { ParleyCard, ParleyProvider, type ParleyProviderProps } from './provider';
export { useRequests, type Requests, type RequestsOptions } from './use-requests';
export type { ParleyRequest } from './live/statuses';
