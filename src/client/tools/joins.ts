import type { ClientContext } from '../context';
import { readNote, writeNote } from '../../temporal/notes';

/*
 * A call that joins an earlier turn's open proposal starts no workflow of its own, so a restart could not find it. It
 * leaves a note instead. The notes of one turn and tool, which `calls` names, are numbered from 0.
 */

const noteName = (calls: string, number: number): string => `${calls}_joined_${number}`;

/** A number that a parallel call has taken is passed over. */
export async function noteJoin(context: ClientContext, calls: string, workflowId: string): Promise<void> {
  const about = `a tool call that joined ${workflowId}`;
  let number = 0;
  while ((await writeNote(context, noteName(calls, number), workflowId, about)) !== workflowId) number++;
}

/** The workflow ids of the resources that these calls joined. */
export async function* findJoins(context: ClientContext, calls: string): AsyncGenerator<string> {
  for (let number = 0; ; number++) {
    const workflowId = await readNote(context, noteName(calls, number));
    if (workflowId === undefined) return;
    yield workflowId;
  }
}
