import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { signatureOf, useSession } from '../shared/session';

interface OnBehalf {
  /** The `by` and `operator` of a command. */
  signature: ReturnType<typeof signatureOf>;
  /** The box in which an operator names somebody else. Nothing for a person, who speaks only as themselves. */
  field: ComponentChildren;
}

/** Whom a command is for: `usual`, unless an operator types another name. An empty box means the operator. */
export function useOnBehalf(usual: string | undefined, readOnly: boolean): OnBehalf {
  const session = useSession();
  // What was typed for one stage of an approval must not carry over to the next.
  const [typed, setTyped] = useState<{ usual?: string; name: string }>();
  if (session.role !== 'service') return { signature: signatureOf(session), field: null };
  const name = typed && typed.usual === usual ? typed.name : (usual ?? '');
  return {
    signature: signatureOf(session, name.trim() || undefined),
    field: (
      <label class="inline-field">
        On behalf of
        <input
          dir="auto"
          maxLength={200}
          placeholder={session.name}
          value={name}
          readOnly={readOnly}
          onInput={(event) => setTyped({ usual, name: event.currentTarget.value })}
        />
      </label>
    ),
  };
}
