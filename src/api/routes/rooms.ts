import type { Routes } from '../shared/routes';

export function roomRoutes(_routes: Routes): void {}
