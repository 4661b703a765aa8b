import { useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import type { Question } from '../../../domain/clarifications/resource';
import type { ValueSchema } from '../../../domain/clarifications/values';
import { useLabels } from '../live/context';
import { DecidingButton, Form, Note } from '../ui/controls';
import { Choice, Field } from '../ui/fields';
import { Text } from '../ui/text';
import { givenTo, lengthFault, readAnswer, toggled, type Draft, type DraftAnswer } from './answers';

export function Prompt({ question: { title, prompt } }: { question: Question }) {
  return (
    <>
      {title && <Text className="parley-title">{title}</Text>}
      <Text className="parley-prompt">{prompt}</Text>
    </>
  );
}

export function Prompts({ questions }: { questions: Question[] }) {
  return (
    <>
      {questions.map((question) => (
        <div key={question.id}>
          <Prompt question={question} />
        </div>
      ))}
    </>
  );
}

interface QuestionProps {
  given: DraftAnswer;
  fault?: string;
  busy: boolean;
  onChange: (change: Partial<DraftAnswer>) => void;
}

const BOXES = { date: 'date', 'date-time': 'datetime-local', email: 'email', uri: 'url' } as const;

/** The control of a question with a `schema`. */
function ValueField({ schema, given, fault, busy, onChange }: QuestionProps & { schema: ValueSchema }) {
  const labels = useLabels();
  const group = useId();
  if (schema.type === 'boolean') {
    return (
      <>
        {schema.description && <Text className="parley-quiet">{schema.description}</Text>}
        <div className="parley-halves">
          {['true', 'false'].map((text) => (
            <Choice
              key={text}
              group={group}
              label={text === 'true' ? labels.yes : labels.no}
              checked={given.text === text}
              readOnly={busy}
              onChange={() => onChange({ text })}
            />
          ))}
        </div>
        {fault && <Note tone="bad">{fault}</Note>}
      </>
    );
  }
  const type = schema.type === 'string' ? schema.format && BOXES[schema.format] : 'text';
  // A phone's keypad for numbers has no minus sign.
  const keypad = schema.type !== 'string' && (schema.minimum ?? -1) >= 0;
  const hasBounds = Object.keys(schema).some((name) => /^m(in|ax)/.test(name));
  const zone = type === 'datetime-local' && labels.inTimeZone(new Intl.DateTimeFormat().resolvedOptions().timeZone);
  return (
    <Field
      label={schema.title || labels.yourAnswer}
      {...{ type, fault }}
      inputMode={!keypad ? undefined : schema.type === 'integer' ? 'numeric' : 'decimal'}
      hint={[schema.description, zone || (hasBounds && labels.wanted(schema))].filter(Boolean).join(' ') || undefined}
      value={given.text}
      readOnly={busy}
      onInput={(text) => onChange({ text })}
    />
  );
}

function OptionFields({ question, given, fault, busy, onChange }: QuestionProps & { question: Question }) {
  const labels = useLabels();
  const group = useId();
  const { options, multiple } = question;
  return (
    <>
      {multiple && options.length > 1 && <p className="parley-quiet">{labels.chooseAll}</p>}
      {options.map(({ id, label, description }) => (
        <Choice
          key={id}
          {...{ group, multiple, label, description }}
          checked={given.picks.includes(id)}
          readOnly={busy}
          onChange={() => onChange({ picks: toggled(question, given.picks, id) })}
        />
      ))}
      {question.allow_custom_text && (
        <Field
          label={options.length > 0 ? labels.ownWords : labels.yourAnswer}
          value={given.text}
          readOnly={busy}
          onInput={(text) => onChange({ text })}
        />
      )}
      {!multiple && given.picks.length > 0 && given.text !== '' && !busy && (
        <button type="button" className="parley-link" onClick={() => onChange({ picks: [] })}>
          {labels.withoutOption}
        </button>
      )}
      {fault && <Note tone="bad">{fault}</Note>}
    </>
  );
}

interface FormProps {
  questions: Question[];
  draft: Draft;
  edit: (change: (draft: Draft) => Draft) => void;
  busy: boolean;
  /** Shown beside the buttons. */
  children: ReactNode;
  send: (command: 'answer' | 'decline', body: object) => void;
}

export function QuestionForm({ questions, draft, edit, busy, send, children }: FormProps) {
  const labels = useLabels();
  const [declining, setDeclining] = useState<boolean>();
  const [tries, setTries] = useState(0);
  const element = useRef<HTMLDivElement>(null);
  const readings = questions.map((question, index) => readAnswer(question, givenTo(draft, question, index), labels));
  const faults = readings.map((reading) => ('fault' in reading ? reading.fault : undefined));
  const answers = readings.flatMap((reading) => ('value' in reading ? [reading.value] : []));
  const reasonFault = lengthFault(draft.reason, labels);

  const focus = (selector: string) => element.current?.querySelector<HTMLElement>(selector)?.focus();
  useLayoutEffect(() => void (tries > 0 && focus('[data-fault] :is(input, textarea)')), [tries]);
  useLayoutEffect(() => void (declining !== undefined && focus('input, textarea')), [declining]);

  function change(at: number, part: Partial<DraftAnswer>): void {
    edit((old) => ({
      ...old,
      answers: questions.map((question, index) =>
        index === at ? { ...givenTo(old, question, index), ...part } : (old.answers[index] ?? null),
      ),
    }));
  }

  const answering = (
    <Form key="answer" onSubmit={() => (faults.some(Boolean) ? setTries(tries + 1) : send('answer', { answers }))}>
      {questions.map((question, index) => {
        const props: QuestionProps = {
          busy,
          given: givenTo(draft, question, index),
          fault: tries > 0 ? faults[index] : undefined,
          onChange: (part) => change(index, part),
        };
        return (
          <fieldset key={question.id} data-fault={props.fault}>
            <legend>
              <Prompt question={question} />
            </legend>
            {question.schema ? (
              <ValueField {...props} schema={question.schema} />
            ) : (
              <OptionFields {...props} question={question} />
            )}
          </fieldset>
        );
      })}
      <div className="parley-buttons">
        <DecidingButton primary busy={busy}>
          {labels.send(questions.length)}
        </DecidingButton>
        <DecidingButton busy={busy} onClick={() => setDeclining(true)}>
          {labels.decline}
        </DecidingButton>
        {children}
      </div>
    </Form>
  );

  const refusing = (
    <Form key="decline" onSubmit={() => reasonFault ?? send('decline', { reason: draft.reason.trim() || undefined })}>
      <Prompts questions={questions} />
      <Field
        label={labels.declineReason}
        value={draft.reason}
        fault={reasonFault}
        readOnly={busy}
        onInput={(reason) => edit((old) => ({ ...old, reason }))}
      />
      <div className="parley-buttons">
        <DecidingButton primary busy={busy}>
          {labels.declineToAnswer}
        </DecidingButton>
        <DecidingButton busy={busy} onClick={() => setDeclining(false)}>
          {labels.back}
        </DecidingButton>
      </div>
    </Form>
  );

  return <div ref={element}>{declining ? refusing : answering}</div>;
}
