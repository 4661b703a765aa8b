import { randomUUID } from 'node:crypto';

export const unique = (prefix = 's') => `${prefix}-${randomUUID()}`;
