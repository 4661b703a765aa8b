import { useState, type ReactNode } from 'react';
import { senderOf, useLabels, useSession } from '../live/context';
import type { ParleyRequest } from '../live/statuses';

interface OnBehalf {
  /** The `by` and `operator` of a command. */
  sender: ReturnType<typeof senderOf>;
  /** The box in which an operator names somebody else. Nothing for a person, who speaks only as themselves. */
  field: ReactNode;
}

/** The person whom a request waits for, unless it leaves a choice or names only a group. */
function awaitedPerson(request: ParleyRequest, operator: string): string | undefined {
  const names =
    'questions' in request ? request.to : (request.approval?.stages[request.approval.stage]?.by ?? ['customer']);
  if (!names || names.includes(`user:${operator}`) || names.length > 1) return undefined;
  return names[0] === 'customer' ? request.customer?.id : /^user:(.*)/s.exec(names[0] ?? '')?.[1];
}

/** Whom a command is sent for: the person awaited, unless an operator types another name. An empty box means the operator. */
export function useOnBehalf(request: ParleyRequest | undefined, readOnly: boolean): OnBehalf {
  const session = useSession();
  const labels = useLabels();
  // What was typed for one stage of an approval must not carry over to the next.
  const [typed, setTyped] = useState<{ suggested?: string; name: string }>();
  if (session.role !== 'service') return { sender: senderOf(session), field: null };
  const suggested = request && awaitedPerson(request, session.name);
  const name = typed && typed.suggested === suggested ? typed.name : (suggested ?? '');
  return {
    sender: senderOf(session, name.trim() || undefined),
    field: (
      <label className="parley-inline-field">
        {labels.onBehalfOf}
        <input
          dir="auto"
          maxLength={200}
          placeholder={session.name}
          value={name}
          readOnly={readOnly}
          onChange={(event) => setTyped({ suggested, name: event.currentTarget.value })}
        />
      </label>
    ),
  };
}
