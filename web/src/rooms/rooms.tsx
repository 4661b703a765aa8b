import { useState } from 'preact/hooks';
import { useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button, Note, Pill } from '../../../src/sdk/react/ui/controls';
import { readRows } from '../api/lists';
import { hrefOf } from '../shared/route';
import { Empty, Loading } from '../ui/screen';
import { RoomView } from './room';
import { RoomDialog } from './room-form';

const PAGE_SIZE = 100;
/** Rooms are left out of the page's feed, where every message of every room would come with them. */
const CHECK_MS = 30_000;

export function Rooms({ roomId }: { roomId?: string }) {
  const isOperator = useSession().role === 'service';
  const [creating, setCreating] = useState(false);
  const [size, setSize] = useState(PAGE_SIZE);
  /** The open room's own state, which is newer than the list's. */
  const [current, setCurrent] = useState<{ id: string; text: string; status: string }>();
  const { data, problem } = useQuery((signal) => readRows('rooms', {}, size, signal), [size, roomId], CHECK_MS);
  const rows = [
    ...new Map([...(data?.rows ?? []), ...(current ? [current] : [])].map((row) => [row.id, row])).values(),
  ].sort((a, b) => Number(a.status === 'closed') - Number(b.status === 'closed') || a.text.localeCompare(b.text));
  const dialog = creating && <RoomDialog onClose={() => setCreating(false)} />;

  if (data && rows.length === 0 && roomId === undefined) {
    return (
      <div class="column">
        <header class="page-head">
          <h1>Rooms</h1>
        </header>
        <Empty title="No rooms yet">
          <p>In a room, people and several agents share a chat.</p>
          {isOperator && (
            <div>
              <Button primary onClick={() => setCreating(true)}>
                New room
              </Button>
            </div>
          )}
        </Empty>
        {dialog}
      </div>
    );
  }
  return (
    <div class={roomId === undefined ? 'rooms' : 'rooms inside'}>
      <h1 class="unseen">Rooms</h1>
      <nav aria-label="Rooms">
        <div class="heading">
          <span aria-hidden="true">Rooms</span>
          {isOperator && data && (
            <button type="button" class="link" onClick={() => setCreating(true)}>
              New room
            </button>
          )}
        </div>
        {rows.map(({ id, text, status }) => (
          <a key={id} href={hrefOf('room', id)} aria-current={id === roomId ? 'page' : undefined}>
            <bdi>{text}</bdi>
            {status === 'closed' && <Pill>Closed</Pill>}
          </a>
        ))}
        {!data && (problem ? <Note tone="bad">{inPlainWords(problem)}</Note> : <Loading />)}
        {data?.nextCursor && <Button onClick={() => setSize(size + PAGE_SIZE)}>Show more</Button>}
      </nav>
      {roomId === undefined ? (
        <div class="room vacant">
          <Empty title="Choose a room">
            <p>In a room, people and several agents share a chat.</p>
          </Empty>
        </div>
      ) : (
        <RoomView key={roomId} id={roomId} onRoom={({ id, name, status }) => setCurrent({ id, text: name, status })} />
      )}
      {dialog}
    </div>
  );
}
