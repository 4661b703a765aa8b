import type { Clarification, Delivery } from '../api/types';
import type { Tone } from '../shared/statuses';
import { Note } from '../ui/controls';
import { LongText, Text, Time } from '../ui/text';
import { byline } from './timeline';
import { Prompt } from './question-form';

const DELIVERIES: Record<Delivery, [Tone, string]> = {
  pending: ['busy', 'Waiting for the agent to pick this up.'],
  started: ['busy', 'The agent is picking this up.'],
  confirmed: ['good', 'The agent has received this.'],
  failed: ['warn', 'This is saved, but the agent did not confirm that it got it.'],
  abandoned: ['warn', 'This is saved, but the agent was no longer waiting for it.'],
};

function Ending({ clarification: { status, response, cancel_reason } }: { clarification: Clarification }) {
  const reason = response?.reason ?? cancel_reason;
  return (
    <div>
      <p class="quiet">
        {status === 'expired' && 'This question expired before it was answered.'}
        {status === 'cancelled' && 'This question was withdrawn, and needs no answer.'}
        {status === 'pending' && 'The time for answering has run out.'}
        {response && (
          <>
            {status === 'declined' ? 'Declined' : 'Answered'}
            {byline(response)} · <Time at={response.responded_at} />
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
  const { questions, response, delivery } = clarification;
  const [tone, news] = (delivery && DELIVERIES[delivery]) ?? [];
  return (
    <div class="stack">
      {lost && (
        <Note tone="warn">
          {response
            ? 'Somebody else answered first, so yours was not used.'
            : 'Your response came too late to be used.'}
        </Note>
      )}
      {questions.map((question, index) => {
        const answer = response?.answers[index];
        return (
          <div key={question.id}>
            <Prompt question={question} />
            {answer && (
              <div class="answer">
                {answer.selected_labels.map((label) => (
                  <Text>{label}</Text>
                ))}
                {answer.custom_text && <LongText>{answer.custom_text}</LongText>}
              </div>
            )}
          </div>
        );
      })}
      <Ending clarification={clarification} />
      {news && <Note tone={tone}>{news}</Note>}
      {unused && (
        <Note>
          <p class="quiet">What you had typed</p>
          <LongText>{unused}</LongText>
        </Note>
      )}
    </div>
  );
}
