import { useState } from 'preact/hooks';
import { pathOf } from '../../../src/sdk/react/live/connection';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { newKey, useCommand } from '../../../src/sdk/react/live/use-command';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button, Form, Note, CommandStatus, Dialog } from '../../../src/sdk/react/ui/controls';
import { Field, Select } from '../../../src/sdk/react/ui/fields';
import { parley } from '../api/client';
import type { Room } from '../api/types';
import { hrefOf } from '../shared/route';
import { AskFirst } from '../ui/dialog';
import { Loading } from '../ui/screen';
import {
  bodyOf,
  formOf,
  handleFault,
  handleOf,
  MAX_MEMBERS,
  MIN_MEMBERS,
  type RoomForm,
  type Seat,
} from './room-settings';

/** A seat for the next configured agent, named after it where that name is free. */
function withNewSeat(seats: Seat[], agents: string[]): Seat[] {
  const agent = agents[seats.length % agents.length] ?? '';
  const handle = seats.some((seat) => seat.handle === agent) ? '' : agent;
  return [...seats, { key: newKey(), handle, agent, display_name: '', role: '' }];
}

interface SeatProps {
  seat: Seat;
  number: number;
  agents: string[];
  fault?: string;
  onChange: (change: Partial<Seat>) => void;
  onRemove?: () => void;
}

function SeatFields({ seat, number, agents, fault, onChange, onRemove }: SeatProps) {
  return (
    <div class="seat" role="group" aria-label={`Member ${number}`}>
      <Select
        label="Agent"
        options={agents.map((name): [string, string] => [name, name])}
        value={seat.agent}
        onChange={(agent) => onChange({ agent })}
      />
      <Field label="Handle" type="text" value={seat.handle} fault={fault} onInput={(handle) => onChange({ handle })} />
      <Field
        label="Display name"
        type="text"
        value={seat.display_name}
        onInput={(display_name) => onChange({ display_name })}
      />
      <Field label="Role" value={seat.role} onInput={(role) => onChange({ role })} />
      {onRemove && (
        <button type="button" class="link" onClick={onRemove}>
          Remove
        </button>
      )}
    </div>
  );
}

interface RoomDialogProps {
  /** Absent for a new room. */
  room?: Room;
  onClose: () => void;
}

function Settings({ room, agents, onClose }: RoomDialogProps & { agents: string[] }) {
  const [form, setForm] = useState<RoomForm>(() =>
    room ? formOf(room) : { name: '', purpose: '', lead: '', seats: withNewSeat(withNewSeat([], agents), agents) },
  );
  const [tried, setTried] = useState(false);
  const { progress, busy, send } = useCommand<Room>(`settings:${room?.id ?? 'new'}`, ({ id }, applied) => {
    if (!applied) return;
    onClose();
    location.hash = hrefOf('room', id);
  });
  const { name, purpose, seats, lead } = form;
  const set = (change: Partial<RoomForm>): void => setForm((old) => ({ ...old, ...change }));
  const nameFault = name.trim() === '' ? 'Give the room a name.' : undefined;
  const leads = seats.map((seat, index): [string, string] => [
    seat.key,
    `${handleOf(seat) ? `@${handleOf(seat)}` : `Member ${index + 1}`}, who picks who answers`,
  ]);

  function submit(): void {
    setTried(true);
    if (nameFault || seats.some((seat) => handleFault(seat, seats))) return;
    if (room) send(pathOf('rooms', room.id), bodyOf(form), 'PATCH');
    else send('/v1/rooms', bodyOf(form));
  }
  function remove({ key }: Seat): void {
    set({ seats: seats.filter((seat) => seat.key !== key), lead: lead === key ? '' : lead });
  }

  return (
    <Form onSubmit={submit}>
      <div class="pair">
        <Field
          label="Room name"
          type="text"
          value={name}
          fault={tried ? nameFault : undefined}
          onInput={(text) => set({ name: text })}
        />
        <Field label="Purpose (optional)" value={purpose} onInput={(text) => set({ purpose: text })} />
      </div>
      {seats.map((seat, index) => (
        <SeatFields
          key={seat.key}
          {...{ seat, agents }}
          number={index + 1}
          fault={tried ? handleFault(seat, seats) : undefined}
          onChange={(change) => set({ seats: seats.with(index, { ...seat, ...change }) })}
          onRemove={seats.length > MIN_MEMBERS ? () => remove(seat) : undefined}
        />
      ))}
      {seats.length < MAX_MEMBERS && (
        <button type="button" class="link" onClick={() => set({ seats: withNewSeat(seats, agents) })}>
          Add a member
        </button>
      )}
      <Select
        label="A message that mentions nobody goes to"
        options={[['', 'Every member'], ...leads]}
        value={lead}
        onChange={(key) => set({ lead: key })}
      />
      <CommandStatus progress={progress} />
      <div class={room ? 'buttons end first-apart' : 'buttons end'}>
        {room && (
          <AskFirst
            label="Close room"
            question="Close this room?"
            yes="Yes, close it"
            busy={busy}
            onYes={() => send(pathOf('rooms', room.id), undefined, 'DELETE')}
          >
            <p>Every discussion stops, and nobody can post again. Its messages can still be read.</p>
          </AskFirst>
        )}
        <Button onClick={onClose}>Back</Button>
        <Button primary busy={busy}>
          {room ? 'Save' : 'Create room'}
        </Button>
      </div>
    </Form>
  );
}

export function RoomDialog({ room, onClose }: RoomDialogProps) {
  const { data, problem } = useQuery((signal) => parley.subagents.agents({ signal }), []);
  const agents = data?.items.map(({ name }) => name);
  const usable = agents && (agents.length > 0 || room);
  return (
    <Dialog title={room ? 'Edit this room' : 'New room'} onClose={onClose}>
      {usable ? (
        <Settings {...{ room, agents, onClose }} />
      ) : (
        <>
          {problem ? (
            <Note tone="bad">{inPlainWords(problem)}</Note>
          ) : agents ? (
            <p>
              A room needs agents. Add some under <code>agents</code> in the configuration.
            </p>
          ) : (
            <Loading />
          )}
          <div class="buttons end">
            <Button onClick={onClose}>Back</Button>
          </div>
        </>
      )}
    </Dialog>
  );
}
