import type { Routes } from '../shared/routes';

export function subagentRoutes(_routes: Routes): void {}
