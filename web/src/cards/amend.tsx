import { useState } from 'preact/hooks';
import { parley } from '../api/client';
import type { Action, Json } from '../api/types';
import type { Progress } from '../api/use-command';
import { useQuery } from '../api/use-query';
import { Button, DecidingButton, Form, Note, CommandStatus } from '../ui/controls';
import { Dialog } from '../ui/dialog';
import { Field, Select } from '../ui/fields';
import { Loading } from '../ui/screen';
import { Text } from '../ui/text';
import { fieldsOf, readFields, type SchemaField } from './schema-fields';
import { changedKeys } from './values';

const choiceLabel = (choice: Json): string =>
  typeof choice === 'string' ? choice : choice === true ? 'Yes' : choice === false ? 'No' : JSON.stringify(choice);

interface BoxProps {
  field: SchemaField;
  value: string;
  fault?: string;
  onInput: (value: string) => void;
}

function Box({ field: { label, hint, kind, choices, required }, value, fault, onInput }: BoxProps) {
  if (kind === 'choice') {
    const options = choices.map((choice): [string, string] => [JSON.stringify(choice), choiceLabel(choice)]);
    return (
      <Select {...{ label, value }} options={required ? options : [['', 'Not set'], ...options]} onChange={onInput} />
    );
  }
  const oneLine = kind === 'number' ? ({ type: 'text', inputMode: 'decimal' } as const) : {};
  return (
    <Field label={kind === 'json' ? `${label} (JSON)` : label} {...{ hint, value, fault, onInput }} {...oneLine} />
  );
}

interface AmendProps {
  action: Action;
  busy: boolean;
  progress: Progress;
  onAmend: (body: object) => void;
  onClose: () => void;
}

/** Edits an action's arguments. The parent closes the dialog once the amendment has made a new revision. */
export function AmendDialog({ action, busy, progress, onAmend, onClose }: AmendProps) {
  const type = useQuery((signal) => parley.actions.type(action.id, { signal }), []);
  const [typed, setTyped] = useState(new Map<string, string>());
  const [reason, setReason] = useState('');
  const [tried, setTried] = useState(false);
  // Without the schema, the arguments themselves say which boxes are needed.
  const schema = type.data?.input_schema ?? {};
  const fields = fieldsOf(schema, action.arguments);
  const { values, faults } = readFields(fields, action.arguments, typed);
  const unchanged = faults.size === 0 && changedKeys(action.arguments, values).length === 0;

  function submit(): void {
    setTried(true);
    if (faults.size === 0 && !unchanged) onAmend({ arguments: values, reason: reason.trim() || undefined });
  }

  return (
    <Dialog title="Amend this action" onClose={onClose}>
      <Text class="quiet">{action.prompt ?? ''}</Text>
      {!type.data && !type.problem ? (
        <Loading />
      ) : (
        <Form onSubmit={submit}>
          {fields.map((field) => (
            <Box
              key={field.name}
              field={field}
              value={typed.get(field.name) ?? field.initial}
              fault={tried ? faults.get(field.name) : undefined}
              onInput={(value) => setTyped(new Map(typed).set(field.name, value))}
            />
          ))}
          <Field label="Why you are amending it (optional)" value={reason} onInput={setReason} />
          <p class="quiet">Amending carries nothing out. You will see the new prompt before you confirm.</p>
          {tried && unchanged && <Note tone="bad">Nothing has been changed yet.</Note>}
          {tried && <CommandStatus progress={progress} />}
          <div class="buttons end">
            <Button onClick={onClose}>Back</Button>
            <DecidingButton primary busy={busy}>
              Amend and review
            </DecidingButton>
          </div>
        </Form>
      )}
    </Dialog>
  );
}
