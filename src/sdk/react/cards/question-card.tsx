import { useEffect } from 'react';
import { isBeingDelivered, type Clarification } from '../../../domain/clarifications/resource';
import type { AllLabels } from '../labels';
import { useDraft, useLabels, useSession, useTimeLeft } from '../live/context';
import { useResource, type LiveResource } from '../live/use-resource';
import { CommandStatus, Pill, StatusPill } from '../ui/controls';
import { LongText } from '../ui/text';
import { BLANK, lostToAnotherResponse, unusedText } from './answers';
import { Card, TimeLeft, type CardPlacement } from './card';
import { useOnBehalf } from './on-behalf';
import { audienceInWords, mayRespond } from './people';
import { Prompts, QuestionForm } from './question-form';
import { QuestionOutcome } from './question-outcome';

function badgeOf({ status, expires_at }: Clarification, labels: AllLabels) {
  if (status === 'pending') return <TimeLeft until={expires_at} />;
  return status === 'cancelled' ? <Pill>{labels.withdrawn}</Pill> : <StatusPill status={status} />;
}

export function QuestionView({ placement, live }: { placement: CardPlacement; live: LiveResource<Clarification> }) {
  const { resource, progress, busy, send } = live;
  const session = useSession();
  const labels = useLabels();
  const [draft, edit] = useDraft(`answer:${placement.id}`, BLANK);
  const { sender, field } = useOnBehalf(resource, busy);
  useEffect(() => void (progress.is === 'applied' && edit(() => undefined)), [progress.is]);

  const pending = resource?.status === 'pending';
  const left = useTimeLeft(pending ? resource.expires_at : undefined);
  // A response that is on its way is judged by when it arrived, so it may yet count.
  const open = pending && (left !== null || busy);
  const refused = progress.is === 'failed' && progress.problem.status === 409;
  const ownOrUndecided = busy || progress.is === 'applied';
  const lost = refused || (!!resource && !ownOrUndecided && lostToAnotherResponse(resource, draft, sender.by, labels));

  return (
    <Card
      kind={labels.question}
      {...{ placement, live }}
      badge={resource && badgeOf(resource, labels)}
      phase={String(open || !resource)}
      finished={!!resource && !pending && !isBeingDelivered(resource)}
    >
      {resource && (
        <>
          {resource.context && (
            <div className="parley-context">
              <LongText>{resource.context}</LongText>
            </div>
          )}
          {open && resource.to && (
            <p className="parley-quiet">{labels.waitingFor(audienceInWords(resource.to, labels))}</p>
          )}
          {open &&
            (mayRespond(resource, session) ? (
              <QuestionForm
                {...{ draft, edit, busy }}
                questions={resource.questions}
                send={(command, body) => send(command, { ...body, ...sender })}
              >
                {resource.to && field}
              </QuestionForm>
            ) : (
              <Prompts questions={resource.questions} />
            ))}
          {open && <CommandStatus progress={progress} />}
          <div role="status">
            {!open && (
              <QuestionOutcome clarification={resource} lost={lost} unused={unusedText(resource, draft, labels)} />
            )}
          </div>
        </>
      )}
    </Card>
  );
}

export function QuestionCard(placement: CardPlacement) {
  return <QuestionView placement={placement} live={useResource('clarifications', placement)} />;
}
