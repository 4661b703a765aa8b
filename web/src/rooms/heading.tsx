import { useState } from 'preact/hooks';
import { useSession } from '../../../src/sdk/react/live/context';
import { Button, Pill } from '../../../src/sdk/react/ui/controls';
import { useFocusKeeper } from '../../../src/sdk/react/ui/steady';
import type { Room } from '../api/types';
import { namesOf } from './notes';
import { RoomDialog } from './room-form';
import type { Thread } from './threads';

export function Heading({ room, threads }: { room: Room; threads: Thread[] }) {
  const { role } = useSession();
  const element = useFocusKeeper<HTMLElement>();
  const [editing, setEditing] = useState(false);
  const { members, status } = room;
  const everyone = members.map(({ id }) => id);
  const working = threads
    .flatMap(({ turns }) => turns)
    .flatMap(({ kind, payload }) => (kind === 'turn.started' || kind === 'turn.resumed' ? [payload.member_id] : []));
  return (
    <header tabIndex={-1} ref={element}>
      <a class="back" href="#rooms" aria-label="All rooms" />
      <div>
        <h2>
          <bdi>{room.name}</bdi>
        </h2>
        <p class="quiet">
          {status === 'open' && working.length > 0
            ? `Working: ${namesOf(members, working)}`
            : namesOf(members, everyone)}
        </p>
      </div>
      {status === 'closed' && <Pill>Closed</Pill>}
      {status === 'open' && role === 'service' && <Button onClick={() => setEditing(true)}>Edit</Button>}
      {editing && <RoomDialog room={room} onClose={() => setEditing(false)} />}
    </header>
  );
}
