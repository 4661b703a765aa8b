import { useRef, useState } from 'preact/hooks';
import { settle, type Reply, inPlainWords, isTemporary } from '../../src/sdk/react/live/problems';
import { useStore } from '../../src/sdk/react/live/store';
import { pause, RETRY_MS, useTask } from '../../src/sdk/react/live/tasks';
import { credential, parley, subjects } from './api/client';
import type { Me } from './api/types';
import { Shell } from './shell';
import { SignIn } from './sign-in';

const REFUSED = 'That key or link is not valid, or it has expired. Check it, or ask for a new link.';
const ENDED = 'Your login has ended. Sign in again to carry on where you were.';
const AGENT_KEY = 'That is an agent’s key, which may not answer or confirm. Use a service key or a person’s token.';

/** Asks the API who the caller is, and shows the console or the sign-in form. */
export function App() {
  const current = useStore(credential);
  const [known, setKnown] = useState<{ of: typeof current; reply: Reply<Me> }>();
  const signingIn = useRef(false);

  useTask(
    async (signal) => {
      while (!current.refused) {
        const reply = await settle<Me>(parley.me.get({ signal }));
        if (signal.aborted) return;
        if (reply.ok) subjects.set(current, reply.body.subject ?? '');
        setKnown({ of: current, reply });
        if (reply.ok || !isTemporary(reply.problem)) return;
        await pause(RETRY_MS, signal);
      }
    },
    [current],
  );

  const reply = !current.refused && known?.of === current ? known.reply : undefined;
  if (reply?.ok && reply.body.role !== 'agent') {
    signingIn.current = false;
    return <Shell me={reply.body} />;
  }

  const reason = current.refused
    ? current.secret
      ? REFUSED
      : current.ended && ENDED
    : reply && (reply.ok ? AGENT_KEY : inPlainWords(reply.problem));
  const turnedAway = current.refused || (reply && (reply.ok || !isTemporary(reply.problem)));
  signingIn.current ||= !!turnedAway;
  if (signingIn.current) return <SignIn reason={reason} checking={!current.refused && !reply} />;
  return (
    <main class="gate">
      <p class="quiet" role="status">
        {reason ? `${reason} Trying again…` : 'Loading…'}
      </p>
    </main>
  );
}
