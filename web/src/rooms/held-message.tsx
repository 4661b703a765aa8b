import { useState } from 'preact/hooks';
import type { Problem } from '../api/http';
import { awaitVerdict } from '../api/use-command';
import { useSession } from '../shared/session';
import { useTask } from '../shared/tasks';
import { Note, SAVED } from '../ui/controls';
import { LongText } from '../ui/text';
import { Bubble } from './message';
import type { Held } from './use-outbox';

interface HeldProps {
  held: Held;
  /** The log has it. */
  logged: boolean;
  onGone: () => void;
}

/** A message that Temporal has stored while no worker runs. The room may still refuse it. */
export function HeldMessage({ held, logged, onGone }: HeldProps) {
  const { name } = useSession();
  const [problem, setProblem] = useState<Problem>();
  useTask(
    async (signal) => {
      if (logged) return onGone();
      const verdict = await awaitVerdict(held.command, signal);
      if (verdict?.ok) onGone();
      else setProblem(verdict?.problem);
    },
    [logged],
  );
  if (logged) return null;
  return (
    <div class="thread held">
      <Bubble name={name} meta={null}>
        <LongText>{held.text}</LongText>
      </Bubble>
      <div class="aside">
        {problem ? (
          <Note tone="bad">
            This was not posted. {problem.detail}{' '}
            <button type="button" class="link" onClick={onGone}>
              Remove
            </button>
          </Note>
        ) : (
          <p class="working">{SAVED}</p>
        )}
      </div>
    </div>
  );
}
