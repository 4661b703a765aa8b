import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { senderOf, useSession } from '../shared/session';

interface OnBehalf {
  /** The `by` and `operator` of a command. */
  sender: ReturnType<typeof senderOf>;
  /** The box in which an operator names somebody else. Nothing for a person, who speaks only as themselves. */
  field: ComponentChildren;
}

/** Whom a command is sent for: `suggested`, unless an operator types another name. An empty box means the operator. */
export function useOnBehalf(suggested: string | undefined, readOnly: boolean): OnBehalf {
  const session = useSession();
  // What was typed for one stage of an approval must not carry over to the next.
  const [typed, setTyped] = useState<{ suggested?: string; name: string }>();
  if (session.role !== 'service') return { sender: senderOf(session), field: null };
  const name = typed && typed.suggested === suggested ? typed.name : (suggested ?? '');
  return {
    sender: senderOf(session, name.trim() || undefined),
    field: (
      <label class="inline-field">
        On behalf of
        <input
          dir="auto"
          maxLength={200}
          placeholder={session.name}
          value={name}
          readOnly={readOnly}
          onInput={(event) => setTyped({ suggested, name: event.currentTarget.value })}
        />
      </label>
    ),
  };
}
