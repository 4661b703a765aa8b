import { useState } from 'preact/hooks';
import { settle, type Problem } from '../../../src/sdk/react/live/problems';
import { Button } from '../../../src/sdk/react/ui/controls';
import { parley } from '../api/client';
import type { Filters } from '../api/lists';
import { route } from '../shared/route';
import { applyTypedFilters } from '../ui/fields';
import { filtersOf } from './filters';

/** A plain link could not carry the key, so the file is fetched and then handed to the browser. */
async function download(filters: Filters): Promise<void> {
  const response = await parley.audit.export({ ...filters, format: 'csv' });
  const link = document.createElement('a');
  link.href = URL.createObjectURL(await response.blob());
  link.download = `parley-actions-${new Date().toISOString().slice(0, 10)}.csv`;
  link.click();
  // The browser reads the file only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function ExportButton({ onDone }: { onDone: (filters: Filters, problem?: Problem) => void }) {
  const [busy, setBusy] = useState(false);
  async function run(): Promise<void> {
    applyTypedFilters();
    const filters = filtersOf(route.value.params);
    setBusy(true);
    const reply = await settle(download(filters));
    setBusy(false);
    onDone(filters, reply.ok ? undefined : reply.problem);
  }
  return (
    <Button busy={busy} onClick={() => void run()}>
      Export CSV
    </Button>
  );
}
