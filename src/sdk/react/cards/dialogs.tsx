import { useLayoutEffect, useState, type ReactNode } from 'react';
import type { Action } from '../../../domain/actions/resource';
import type { Json, JsonObject } from '../../../domain/shared/json';
import type { AllLabels } from '../labels';
import { pathOf } from '../live/connection';
import { useConnection, useDraft, useLabels } from '../live/context';
import { describe } from '../live/statuses';
import { useTask } from '../live/tasks';
import type { Progress } from '../live/use-command';
import { Button, CommandStatus, DecidingButton, Dialog, Form, Note } from '../ui/controls';
import { Field, Select } from '../ui/fields';
import { Text } from '../ui/text';
import { lengthFault } from './answers';
import { decisionKeyOf, type Commands } from './confirmation';
import { decisionOn, nameOf } from './people';
import { fieldsOf, readFields, type SchemaField } from './schema-fields';
import { changedKeys } from './values';

/* Declining and amending. A dialog stays open whatever becomes of its action, says so, and keeps what was typed. */

export interface OpenDialog {
  kind: 'decline' | 'amend';
  /** The action as it was when the dialog opened. */
  seen: Action;
}

interface DialogProps extends Commands {
  /** Whether this person can still respond. */
  mayStill: boolean;
  progress: Progress;
  onClose: () => void;
}

/** What has happened to the action since it was `seen`, if that bears on the response. */
function whatHappened(seen: Action, { action, mayStill }: DialogProps, labels: AllLabels): string | undefined {
  if (mayStill && decisionKeyOf(seen) === decisionKeyOf(action)) return undefined;
  const since = action.timeline.slice(seen.timeline.length);
  if (action.status !== 'awaiting_confirmation')
    return (
      decisionOn(action, labels) ||
      labels.doneBy(describe(action.status, labels).label, nameOf(since.at(-1) ?? {}, labels))
    );
  const steps = since.filter(({ event }) => event === 'amended' || event === 'voted');
  const told = steps.map((step) =>
    labels.doneBy(step.event === 'voted' ? labels.confirmed : labels.amended, nameOf(step, labels)),
  );
  return told.join('; ') || labels.timeIsUp;
}

function Buttons({ action, mayStill, busy, onClose, children }: DialogProps & { children: ReactNode }) {
  const labels = useLabels();
  return (
    <div className="parley-buttons parley-end">
      <Button onClick={onClose}>{mayStill ? labels.back : labels.close}</Button>
      {mayStill && (
        <DecidingButton key={decisionKeyOf(action)} primary busy={busy}>
          {children}
        </DecidingButton>
      )}
    </div>
  );
}

function DeclineForm(props: DialogProps) {
  const { action, mayStill, busy, send, onClose } = props;
  const labels = useLabels();
  const [reason, setReason] = useDraft(`decline:${action.id}`, '');
  const fault = lengthFault(reason, labels);
  function submit(): void {
    if (fault || !mayStill || busy) return;
    onClose();
    send('decline', { reason: reason.trim() || undefined });
  }
  return (
    <Form onSubmit={submit}>
      <Field label={labels.optionalReason} value={reason} fault={fault} onInput={(text) => setReason(() => text)} />
      <Buttons {...props}>{labels.yesDecline}</Buttons>
    </Form>
  );
}

interface BoxProps {
  field: SchemaField;
  value: string;
  fault?: string;
  onInput: (value: string) => void;
}

function Box({ field: { label, hint, kind, choices, required }, value, fault, onInput }: BoxProps) {
  const { yes, no, notSet } = useLabels();
  if (kind === 'choice') {
    const labelOf = (choice: Json): string =>
      typeof choice === 'string' ? choice : choice === true ? yes : choice === false ? no : JSON.stringify(choice);
    const options = choices.map((choice): [string, string] => [JSON.stringify(choice), labelOf(choice)]);
    return (
      <Select {...{ label, value }} options={required ? options : [['', notSet], ...options]} onChange={onInput} />
    );
  }
  const oneLine = kind === 'number' ? ({ type: 'text', inputMode: 'decimal' } as const) : {};
  return (
    <Field label={kind === 'json' ? `${label} (JSON)` : label} {...{ hint, value, fault, onInput }} {...oneLine} />
  );
}

const NO_EDITS = { typed: [] as [string, string][], reason: '' };

function AmendForm(props: DialogProps) {
  const { action, mayStill, progress, send } = props;
  const labels = useLabels();
  const connection = useConnection();
  const [schema, setSchema] = useState<JsonObject>();
  const [draft, edit] = useDraft(`amend:${action.id}`, NO_EDITS);
  const [tried, setTried] = useState(false);
  /** The draft that was sent, since what the API said of it is not true of any other. */
  const [sent, setSent] = useState<typeof draft>();
  useTask(async (signal) => {
    const path = `${pathOf('actions', action.id)}/type`;
    const type = await connection.call<{ input_schema?: JsonObject }>({ method: 'GET', path }, { signal });
    // Without the schema, the arguments themselves say which boxes are needed.
    if (!signal.aborted) setSchema((type.ok && type.body.input_schema) || {});
  }, []);
  useLayoutEffect(() => void (sent && progress.is === 'applied' && edit(() => undefined)), [progress.is]);
  if (!schema) return <p className="parley-quiet">{labels.loading}</p>;

  const typed = new Map(draft.typed);
  const fields = fieldsOf(schema, action.arguments);
  const { values, faults } = readFields(fields, action.arguments, typed, labels);
  const unchanged = faults.size === 0 && changedKeys(action.arguments, values).length === 0;
  const reasonFault = lengthFault(draft.reason, labels);

  function submit(): void {
    setTried(true);
    if (faults.size > 0 || unchanged || reasonFault || !mayStill) return;
    setSent(draft);
    send('amend', { arguments: values, reason: draft.reason.trim() || undefined });
  }

  return (
    <Form onSubmit={submit}>
      {fields.map((field) => (
        <Box
          key={field.name}
          field={field}
          value={typed.get(field.name) ?? field.initial}
          fault={tried ? faults.get(field.name) : undefined}
          onInput={(value) => edit((old) => ({ ...old, typed: [...new Map(old.typed).set(field.name, value)] }))}
        />
      ))}
      <Field
        label={labels.amendReason}
        value={draft.reason}
        fault={reasonFault}
        onInput={(reason) => edit((old) => ({ ...old, reason }))}
      />
      {mayStill && <p className="parley-quiet">{labels.amendMeans}</p>}
      {tried && unchanged && !sent && <Note tone="bad">{labels.unchanged}</Note>}
      <CommandStatus progress={mayStill && (sent === draft || progress.is === 'saved') ? progress : { is: 'idle' }} />
      <Buttons {...props}>{labels.amendAndReview}</Buttons>
    </Form>
  );
}

export function ResponseDialog({ kind, seen, ...props }: OpenDialog & DialogProps) {
  const labels = useLabels();
  const { action, busy, onClose } = props;
  // The feed may tell of this person's own amendment before its reply does.
  const news = !busy && whatHappened(seen, props, labels);
  return (
    <Dialog title={kind === 'decline' ? labels.declineThis : labels.amendTitle} onClose={onClose}>
      <Text className="parley-context">{action.executor ? action.prompt?.split('\n\n', 1)[0] : action.prompt}</Text>
      <div role="status">{news && <Note tone="warn">{labels.meanwhile(news)}</Note>}</div>
      {kind === 'decline' ? <DeclineForm {...props} /> : <AmendForm {...props} />}
    </Dialog>
  );
}
