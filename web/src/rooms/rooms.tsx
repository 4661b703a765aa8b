import { useLists, type Source } from '../api/use-lists';
import { useSession } from '../shared/session';
import { Pill } from '../ui/controls';
import { Curl, Empty, ListEnd } from '../ui/screen';
import { RoomView } from './room';

const ROOMS: Source[] = [{ collection: 'rooms' }];

const FIRST_ROOM = { name: 'Help desk', members: ['ada', 'linus'].map((handle) => ({ handle, agent: 'AGENT' })) };

function NoRooms() {
  return (
    <div class="column">
      <header>
        <h1>Rooms</h1>
      </header>
      <Empty title="No rooms yet">
        <p>In a room, people and several agents share a chat.</p>
        {useSession().role === 'service' && (
          <>
            <p>
              To open one, replace <code>AGENT</code> with an agent from your configuration:
            </p>
            <Curl path="rooms" body={FIRST_ROOM} />
          </>
        )}
      </Empty>
    </div>
  );
}

export function Rooms({ roomId }: { roomId?: string }) {
  const lists = useLists(ROOMS, roomId === undefined);
  const rows = lists.listing?.rows;
  if (rows?.length === 0 && roomId === undefined) return <NoRooms />;
  const sorted = [...(rows ?? [])].sort(
    (a, b) => Number(a.status === 'closed') - Number(b.status === 'closed') || a.text.localeCompare(b.text),
  );
  return (
    <div class={roomId === undefined ? 'rooms' : 'rooms inside'}>
      <h1 class="unseen">Rooms</h1>
      <nav aria-label="Rooms">
        <p class="heading" aria-hidden="true">
          Rooms
        </p>
        {sorted.map(({ id, text, status }) => (
          <a key={id} href={`#room=${encodeURIComponent(id)}`} aria-current={id === roomId ? 'page' : undefined}>
            <bdi>{text}</bdi>
            {status === 'closed' && <Pill>Closed</Pill>}
          </a>
        ))}
        <ListEnd lists={lists} />
      </nav>
      {roomId === undefined ? <p class="room vacant quiet">Choose a room.</p> : <RoomView key={roomId} id={roomId} />}
    </div>
  );
}
