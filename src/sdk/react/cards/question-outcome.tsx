import type { Clarification, Delivery } from '../../../domain/clarifications/resource';
import { useLabels } from '../live/context';
import type { Tone } from '../live/statuses';
import { Note } from '../ui/controls';
import { LongText, Text, Time } from '../ui/text';
import { valueInWords } from './answers';
import { nameOf } from './people';
import { Prompt } from './question-form';

const TONES: Record<Delivery, Tone> = {
  pending: 'busy',
  started: 'busy',
  confirmed: 'good',
  failed: 'warn',
  abandoned: 'warn',
};

function Ending({ clarification: { status, response, cancel_reason } }: { clarification: Clarification }) {
  const labels = useLabels();
  const reason = response?.reason ?? cancel_reason;
  return (
    <div>
      <p className="parley-quiet">
        {status === 'expired' && labels.questionExpired}
        {status === 'cancelled' && labels.questionWithdrawn}
        {status === 'pending' && labels.answerTimeUp}
        {response && (
          <>
            {labels.doneBy(labels.statuses[status], nameOf(response, labels))} · <Time at={response.responded_at} />
          </>
        )}
      </p>
      {reason && <LongText>{reason}</LongText>}
    </div>
  );
}

interface OutcomeProps {
  clarification: Clarification;
  /** What was entered on this card is not what counted. */
  lost: boolean;
  unused: string;
}

export function QuestionOutcome({ clarification, lost, unused }: OutcomeProps) {
  const labels = useLabels();
  const { questions, response, delivery } = clarification;
  return (
    <div className="parley-stack">
      {lost && <Note tone="warn">{response ? labels.answeredFirst : labels.tooLate}</Note>}
      {questions.map((question, index) => {
        const answer = response?.answers[index];
        return (
          <div key={question.id}>
            <Prompt question={question} />
            {answer && (
              <div className="parley-answer">
                {answer.selected_labels.map((label, at) => (
                  <Text key={at}>{label}</Text>
                ))}
                {answer.custom_text && <LongText>{answer.custom_text}</LongText>}
                {answer.value !== undefined && (
                  <LongText>{valueInWords(question.schema, answer.value, labels)}</LongText>
                )}
              </div>
            )}
          </div>
        );
      })}
      <Ending clarification={clarification} />
      {delivery && <Note tone={TONES[delivery]}>{labels.deliveries[delivery]}</Note>}
      {unused && (
        <Note>
          <p className="parley-quiet">{labels.whatYouTyped}</p>
          <LongText>{unused}</LongText>
        </Note>
      )}
    </div>
  );
}
