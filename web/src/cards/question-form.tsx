import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Question } from '../api/types';
import { DecidingButton, Form, Note } from '../ui/controls';
import { Choice, Field } from '../ui/fields';
import { Text } from '../ui/text';
import { answersOf, faultOf, givenTo, lengthFault, toggled, type Draft, type DraftAnswer } from './answers';

export function Prompt({ question: { title, prompt } }: { question: Question }) {
  return (
    <>
      {title && <Text class="title">{title}</Text>}
      <Text class="prompt">{prompt}</Text>
    </>
  );
}

interface QuestionProps {
  question: Question;
  given: DraftAnswer;
  fault?: string;
  busy: boolean;
  onChange: (change: Partial<DraftAnswer>) => void;
}

function QuestionFields({ question, given, fault, busy, onChange }: QuestionProps) {
  const group = useId();
  const { options, multiple } = question;
  return (
    <fieldset data-fault={fault}>
      <legend>
        <Prompt question={question} />
      </legend>
      {multiple && options.length > 1 && <p class="quiet">Choose all that apply.</p>}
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
          label={options.length > 0 ? 'In your own words' : 'Your answer'}
          value={given.text}
          readOnly={busy}
          onInput={(text) => onChange({ text })}
        />
      )}
      {!multiple && given.picks.length > 0 && given.text !== '' && !busy && (
        <button type="button" class="link" onClick={() => onChange({ picks: [] })}>
          Send my words without the option
        </button>
      )}
      {fault && <Note tone="bad">{fault}</Note>}
    </fieldset>
  );
}

interface FormProps {
  questions: Question[];
  draft: Draft;
  edit: (change: (draft: Draft) => Draft) => void;
  busy: boolean;
  /** Shown beside the buttons. */
  children: ComponentChildren;
  send: (command: 'answer' | 'decline', body: object) => void;
}

export function QuestionForm({ questions, draft, edit, busy, send, children }: FormProps) {
  const [declining, setDeclining] = useState<boolean>();
  const [tries, setTries] = useState(0);
  const element = useRef<HTMLDivElement>(null);
  const faults = questions.map((question, index) => faultOf(question, givenTo(draft, index)));
  const reasonFault = lengthFault(draft.reason);

  const focus = (selector: string) => element.current?.querySelector<HTMLElement>(selector)?.focus();
  useLayoutEffect(() => void (tries > 0 && focus('[data-fault] :is(input, textarea)')), [tries]);
  useLayoutEffect(() => void (declining !== undefined && focus('input, textarea')), [declining]);

  function change(at: number, part: Partial<DraftAnswer>): void {
    edit((old) => ({
      ...old,
      answers: questions.map((_, index) => ({ ...givenTo(old, index), ...(index === at && part) })),
    }));
  }

  const answering = (
    <Form
      key="answer"
      onSubmit={() =>
        faults.some(Boolean) ? setTries(tries + 1) : send('answer', { answers: answersOf(questions, draft) })
      }
    >
      {questions.map((question, index) => (
        <QuestionFields
          key={question.id}
          {...{ question, busy }}
          given={givenTo(draft, index)}
          fault={tries > 0 ? faults[index] : undefined}
          onChange={(part) => change(index, part)}
        />
      ))}
      <div class="buttons">
        <DecidingButton primary busy={busy}>
          {questions.length > 1 ? 'Send answers' : 'Send answer'}
        </DecidingButton>
        <DecidingButton busy={busy} onClick={() => setDeclining(true)}>
          Decline
        </DecidingButton>
        {children}
      </div>
    </Form>
  );

  const refusing = (
    <Form key="decline" onSubmit={() => reasonFault ?? send('decline', { reason: draft.reason.trim() || undefined })}>
      {questions.map((question) => (
        <div key={question.id}>
          <Prompt question={question} />
        </div>
      ))}
      <Field
        label="Reason for declining (optional)"
        value={draft.reason}
        readOnly={busy}
        onInput={(reason) => edit((old) => ({ ...old, reason }))}
      />
      {reasonFault && <Note tone="bad">{reasonFault}</Note>}
      <div class="buttons">
        <DecidingButton primary busy={busy}>
          Decline to answer
        </DecidingButton>
        <DecidingButton busy={busy} onClick={() => setDeclining(false)}>
          Back
        </DecidingButton>
      </div>
    </Form>
  );

  return <div ref={element}>{declining ? refusing : answering}</div>;
}
