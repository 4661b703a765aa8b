import type { InjectedSinks } from '@temporalio/worker';
import { contextOf } from '../../client/parley-client';
import { flowOfType } from '../../temporal/flows';
import type { JournalSinks } from '../../domain/shared/record';
import type { Journal } from '../../journal/journal';
import type { Notices } from '../../journal/notices';
import type { Service } from '../worker/service';

/** A worker's part in the journal: it projects what its workflows change, and takes its turn at the sweeps. */
export function journalService(): Required<Pick<Service, 'sinks' | 'start'>> {
  let journal: Journal | undefined;
  /** The worker takes tasks before its services have started. */
  let early: Parameters<Notices['add']>[] | undefined = [];
  const sinks: InjectedSinks<JournalSinks> = {
    parleyJournal: {
      notify: {
        // The worker awaits a sink, so this one only takes a note.
        fn({ workflowType, workflowId, runId, firstExecutionRunId: firstRunId, historyLength }, notice) {
          const flow = flowOfType(workflowType);
          if (!flow) return;
          const target = { flow, workflowId, runId, firstRunId };
          if (early) early.push([target, notice, historyLength]);
          else journal?.notices.add(target, notice, historyLength);
        },
      },
    },
  };
  return {
    sinks,
    async start({ parley }) {
      journal = contextOf(parley).journal;
      for (const notice of early ?? []) journal?.notices.add(...notice);
      early = undefined;
      journal?.keepUp({ standby: false });
    },
  };
}
