import type { Room } from '../api/types';
import { useSession } from '../shared/session';
import { Pill } from '../ui/controls';
import { useFocusKeeper } from '../ui/focus';
import { namesOf } from './notes';
import { Commands } from './thread';
import type { Thread } from './threads';

interface HeadingProps {
  room: Room;
  threads: Thread[];
  /** The `seq` of the latest stop. The next is a new command. */
  lastStop?: number;
}

export function Heading({ room, threads, lastStop }: HeadingProps) {
  const { name } = useSession();
  const element = useFocusKeeper<HTMLElement>();
  const { members, status } = room;
  const busy = status === 'open' && threads.some(({ open }) => open.size > 0);
  const everyone = members.map(({ id }) => id);
  const working = threads
    .flatMap(({ turns }) => turns)
    .flatMap(({ kind, payload }) => (kind === 'turn.started' ? [payload.member_id] : []));
  return (
    <header tabIndex={-1} ref={element}>
      <a class="back" href="#rooms" aria-label="All rooms" />
      <div>
        <h2>
          <bdi>{room.name}</bdi>
        </h2>
        <p class="quiet">
          {busy && working.length > 0 ? `Working: ${namesOf(members, working)}` : namesOf(members, everyone)}
        </p>
      </div>
      {status === 'closed' && <Pill>Closed</Pill>}
      {busy && <Commands key={lastStop} room={room} commands={{ Stop: 'stop' }} body={{ by: name }} />}
    </header>
  );
}
