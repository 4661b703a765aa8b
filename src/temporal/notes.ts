import { NOTE_WORKFLOW, type Claim } from '../domain/shared/claims';
import type { BaseContext } from './context';
import { eventsOf } from './history';
import { IF_MISSING, IF_STARTED, rpc } from './rpc';

/*
 * A note is a short text that is written once and needs no database. It is the memo of a workflow that is ended at
 * once, whose id Temporal then keeps for the namespace's retention. An erasure leaves it, so it must name no person.
 */

const workflowIdOf = (name: string): string => `claim_${name}`;

export async function readNote({ temporal }: BaseContext, name: string): Promise<string | undefined> {
  const note = await rpc(temporal, () => temporal.workflow.getHandle(workflowIdOf(name)).describe(), IF_MISSING);
  return note?.memo?.note as string | undefined;
}

/** Gives the text that the note holds afterwards: this one, or that of an earlier writer. `about` is for operators. */
export async function writeNote(context: BaseContext, name: string, text: string, about: string): Promise<string> {
  const written = await beginNote(context, name, text, about);
  await terminate(context, name, 'Noted');
  return written;
}

/** False if the note had ended already. */
async function terminate({ temporal }: BaseContext, name: string, reason: string): Promise<boolean> {
  const handle = temporal.workflow.getHandle(workflowIdOf(name));
  return (await rpc(temporal, () => handle.terminate(reason), IF_MISSING)) !== undefined;
}

/** Ends a note with a second text, which no codec encrypts. Gives the first writer's. */
export async function endNote(context: BaseContext, name: string, text: string): Promise<string> {
  if (await terminate(context, name, text)) return text;
  for await (const event of eventsOf(context.temporal, { workflowId: workflowIdOf(name) })) {
    const reason = event.workflowExecutionTerminatedEventAttributes?.reason;
    if (reason) return reason;
  }
  return text;
}

/** Like `writeNote`, for a note that `endNote` will add to. */
export async function beginNote(context: BaseContext, name: string, text: string, about: string): Promise<string> {
  const { temporal, taskQueue } = context;
  const workflowId = workflowIdOf(name);
  const start = (): Promise<unknown> =>
    temporal.workflow.start(NOTE_WORKFLOW, {
      workflowId,
      taskQueue,
      args: [{ owner: text } satisfies Claim],
      memo: { note: text },
      startDelay: '7 days',
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      staticSummary: `Parley: ${about}`,
    });
  const isFirst = await rpc(temporal, start, IF_STARTED);
  return isFirst ? text : ((await readNote(context, name)) ?? text);
}
