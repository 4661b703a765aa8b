import { useEffect, useState } from 'preact/hooks';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useCommand } from '../../../src/sdk/react/live/use-command';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button, DecidingButton, Form, Note, CommandStatus, Dialog } from '../../../src/sdk/react/ui/controls';
import { Field } from '../../../src/sdk/react/ui/fields';
import { parley } from '../api/client';
import type { Erasure } from '../api/types';
import { hrefOf } from '../shared/route';

export type Erasable = 'session' | 'customer';

const WARNINGS: Record<Erasable, string> = {
  session: 'This cancels what still waits in the session, and deletes everything in it, from Temporal too.',
  customer:
    'This cancels what still waits for this person, deletes their actions, questions and private chats, revokes their links, and blanks their room messages.',
};

const KEPT: Record<Erasure['kept'][number]['reason'], string> = {
  executing: 'it is being carried out',
  in_doubt: 'its outcome is in doubt',
  approval: 'this person approved it for somebody else',
  mentioned: "it is also somebody else's",
  room: "its history stays in Temporal until the namespace's retention has passed",
  chat: 'it is a group’s. Erase its session to delete it',
  unattributed: 'it names no customer. Erase its session to delete it',
  unreadable: 'the payload codec cannot read it',
};

/** A link to a resource that was kept. The start of its id says what it is. */
function KeptLink({ id, session_id }: Erasure['kept'][number]) {
  if (session_id !== undefined) return <a href={hrefOf('session', session_id)}>A chat</a>;
  if (!/^(clr|room|act|sub)/.test(id)) return <bdi class="mono">{id}</bdi>;
  if (id.startsWith('clr')) return <a href={hrefOf('question', id)}>A question</a>;
  if (id.startsWith('room')) return <a href={hrefOf('room', id)}>A room</a>;
  return id.startsWith('act') ? <a href={hrefOf('action', id)}>An action</a> : <a href={hrefOf('run', id)}>A run</a>;
}

interface EraseProps {
  kind: Erasable;
  id: string;
  onStarted: (erasure: Erasure) => void;
}

export function EraseButton({ kind, id, onStarted }: EraseProps) {
  const [typed, setTyped] = useState<string>();
  const [tried, setTried] = useState(false);
  function close(): void {
    setTyped(undefined);
    setTried(false);
  }
  const { progress, busy, send } = useCommand<Erasure>(`erase:${kind}:${id}`, (erasure, applied) => {
    if (!applied) return;
    close();
    onStarted(erasure);
  });
  const matches = typed?.trim() === id.trim();
  function submit(): void {
    setTried(true);
    if (matches) send('/v1/erasures', kind === 'session' ? { session_id: id } : { subject: id });
  }
  return (
    <>
      <Button onClick={() => setTyped('')}>Erase…</Button>
      {typed !== undefined && (
        <Dialog title={`Erase this ${kind}?`} onClose={close}>
          <p>{WARNINGS[kind]} It cannot be undone.</p>
          <p>
            <bdi class="mono">{id}</bdi>
          </p>
          <Form onSubmit={submit}>
            <Field
              label={`Type the ${kind}’s id`}
              type="text"
              value={typed}
              fault={tried && !matches ? 'That is not the id above.' : undefined}
              onInput={setTyped}
            />
            <CommandStatus progress={progress} />
            <div class="buttons end">
              <Button onClick={close}>Back</Button>
              <DecidingButton danger busy={busy}>
                Erase for good
              </DecidingButton>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  );
}

const WAIT_S = 20;

async function untilDone(id: string, signal: AbortSignal): Promise<Erasure> {
  for (;;) {
    const erasure = await parley.erasures.get(id, { waitS: WAIT_S, signal });
    if (erasure.status === 'done') return erasure;
  }
}

export function ErasureProgress({ id, onDone }: { id: string; onDone: () => void }) {
  const { data, problem } = useQuery((signal) => untilDone(id, signal), [id]);
  useEffect(() => void (data && onDone()), [data]);
  if (!data)
    return (
      <Note tone={problem ? 'bad' : 'busy'}>
        {problem ? inPlainWords(problem) : 'Erasing. It carries on if you close this page.'}
      </Note>
    );
  return (
    <Note tone={data.kept.length > 0 ? 'warn' : 'good'}>
      <p>The erasure is done.</p>
      {data.kept.map((kept) => (
        <p>
          <KeptLink {...kept} /> was kept, because {KEPT[kept.reason]}.
        </p>
      ))}
    </Note>
  );
}
