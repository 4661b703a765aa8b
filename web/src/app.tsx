import { useState } from 'preact/hooks';
import { credential, get, isPassing, type Reply } from './api/http';
import type { Me } from './api/types';
import { useStore } from './shared/store';
import { pause, RETRY_MS, useTask } from './shared/tasks';
import { Shell } from './shell';
import { SignIn } from './sign-in';

const REFUSED = 'That key or link is not valid, or it has expired. Check it, or ask for a new link.';
const AGENT_KEY = 'That is an agent’s key, which may not answer or confirm. Use a service key or a person’s token.';

/** Learns who the credential stands for. With no `auth`, or with the host's own login, none is needed. */
export function App() {
  const current = useStore(credential);
  const [known, setKnown] = useState<{ of: typeof current; reply: Reply<Me> }>();

  useTask(
    async (signal) => {
      while (!current.refused) {
        const reply = await get<Me>('me', signal);
        if (signal.aborted) return;
        setKnown({ of: current, reply });
        if (reply.ok || !isPassing(reply.problem)) return;
        await pause(RETRY_MS, signal);
      }
    },
    [current],
  );

  if (current.refused) return <SignIn reason={current.secret === undefined ? undefined : REFUSED} />;
  const reply = known?.of === current ? known.reply : undefined;
  if (reply?.ok) return reply.body.role === 'agent' ? <SignIn reason={AGENT_KEY} /> : <Shell me={reply.body} />;
  if (reply && !isPassing(reply.problem)) return <SignIn reason={reply.problem.detail} />;
  return (
    <main class="gate">
      <p class="quiet" role="status">
        {reply ? `${reply.problem.detail} Trying again…` : 'Loading…'}
      </p>
    </main>
  );
}
