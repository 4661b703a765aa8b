import type { Routes } from '../shared/routes';

export function streamRoutes(_routes: Routes): void {}
