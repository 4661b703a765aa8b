import { useMemo, useState } from 'preact/hooks';
import { pathOf } from '../../../src/sdk/react/live/connection';
import { inPlainWords, settle } from '../../../src/sdk/react/live/problems';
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
  changesOf,
  formOf,
  handleFault,
  handleOf,
  isSame,
  MAX_MEMBERS,
  MIN_MEMBERS,
  rebase,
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

/** The form, and what it held when it was last in step with the room. */
interface Editing {
  base: RoomForm;
  form: RoomForm;
}

function startOf(room: Room | undefined, agents: string[]): Editing {
  const seats = withNewSeat(withNewSeat([], agents), agents);
  const form: RoomForm = room ? formOf(room) : { name: '', purpose: '', lead: '', followUps: 'lead', seats };
  return { base: form, form };
}

interface SettingsProps extends RoomDialogProps {
  agents: string[];
  editing: Editing;
  onEdit: (editing: Editing) => void;
  onBack: () => void;
}

function Settings({ room, agents, editing: { base, form }, onEdit, onBack, onClose }: SettingsProps) {
  const [warning, setWarning] = useState<string>();
  const [reading, setReading] = useState(false);
  const [tried, setTried] = useState(false);
  const { progress, busy, send } = useCommand<Room>(`settings:${room?.id ?? 'new'}`, ({ id }, applied) => {
    if (!applied) return;
    onClose();
    location.hash = hrefOf('room', id);
  });
  const { name, purpose, seats, lead, followUps } = form;
  const set = (change: Partial<RoomForm>): void => onEdit({ base, form: { ...form, ...change } });
  const nameFault = name.trim() === '' ? 'Give the room a name.' : undefined;
  const leads = seats.map((seat, index): [string, string] => [
    seat.key,
    `${handleOf(seat) ? `@${handleOf(seat)}` : `Member ${index + 1}`}, who picks who answers`,
  ]);

  const isFaulty = (all: Seat[]): boolean => all.some((seat) => handleFault(seat, all));

  /** The members are one field, so it is made from the room as it is now, and not as it was when the form opened. */
  async function save(id: string): Promise<void> {
    setReading(true);
    const now = await settle(parley.rooms.get(id));
    setReading(false);
    if (!now.ok) return setWarning(`Nothing was saved. ${inPlainWords(now.problem)}`);
    const theirs = formOf(now.body);
    const rebased = rebase(base, form, theirs);
    if (rebased.clashes.length === 0 && !isFaulty(rebased.form.seats)) {
      const changes = changesOf(theirs, rebased.form);
      // Another change may be waiting for a worker, and no read shows that.
      return send(pathOf('rooms', id), { ...changes, if_members: changes.members && now.body.members }, 'PATCH');
    }
    onEdit({ base: theirs, form: rebased.form });
    const done = rebased.clashes.length > 0 ? rebased.clashes.join(', and ') : 'changed the members';
    setWarning(`Nothing was saved. Meanwhile somebody else ${done}. Save again to put yours in its place.`);
  }
  function submit(): void {
    setTried(true);
    setWarning(undefined);
    if (nameFault || isFaulty(seats)) return;
    if (room) void save(room.id);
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
        label="A new thread that mentions nobody goes to"
        options={[['', 'Every member'], ...leads]}
        value={lead}
        onChange={(key) => set({ lead: key })}
      />
      {lead && (
        <Select
          label="Its later messages go to"
          options={{ lead: 'The same member, who picks again', everyone: 'Every member' }}
          value={followUps}
          onChange={(to) => set({ followUps: to === 'lead' ? to : 'everyone' })}
        />
      )}
      {warning && <Note tone="bad">{warning}</Note>}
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
        <Button onClick={onBack}>Back</Button>
        <Button primary busy={busy || reading}>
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
  const start = useMemo(() => startOf(room, agents ?? []), [data]);
  const [editing = start, setEditing] = useState<Editing>();
  const [leaving, setLeaving] = useState(false);
  const leave = (): void => (isSame(editing.form, editing.base) ? onClose() : setLeaving(true));
  // A browser does not always let a page refuse Escape, so the form outlives its dialog.
  if (leaving) {
    return (
      <Dialog key="leaving" title="Discard your changes?" onClose={() => setLeaving(false)}>
        <div class="buttons end">
          <Button onClick={() => setLeaving(false)}>Keep editing</Button>
          <Button onClick={onClose}>Discard</Button>
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog key="form" title={room ? 'Edit this room' : 'New room'} onClose={leave}>
      {usable ? (
        <Settings {...{ room, agents, editing, onClose }} onEdit={setEditing} onBack={leave} />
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
