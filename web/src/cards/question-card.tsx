import { useEffect } from 'preact/hooks';
import type { Clarification } from '../api/types';
import { useResource, type LiveResource } from '../api/use-resource';
import { useTimeLeft } from '../shared/clock';
import { useDraft, useSession } from '../shared/session';
import { Pill, CommandStatus, StatusPill } from '../ui/controls';
import { listOf, LongText } from '../ui/text';
import { BLANK, unusedText, lostToAnotherResponse } from './answers';
import { Card, TimeLeft, type CardPlacement } from './card';
import { useOnBehalf } from './on-behalf';
import { mayRespond } from './permissions';
import { Prompt, QuestionForm } from './question-form';
import { QuestionOutcome } from './question-outcome';
import { audienceName } from './timeline';

function isSettled({ status, delivery }: Clarification): boolean {
  return status !== 'pending' && delivery !== 'pending' && delivery !== 'started';
}

function badgeOf({ status, expires_at }: Clarification) {
  if (status === 'pending') return <TimeLeft until={expires_at} />;
  return status === 'cancelled' ? <Pill>Withdrawn</Pill> : <StatusPill status={status} />;
}

export function QuestionView({ placement, live }: { placement: CardPlacement; live: LiveResource<Clarification> }) {
  const { resource, problem, progress, busy, send } = live;
  const session = useSession();
  const [draft, edit] = useDraft(`answer:${placement.id}`, BLANK);
  const { sender, field } = useOnBehalf(undefined, busy);
  useEffect(() => void (progress.is === 'applied' && edit(() => undefined)), [progress.is]);

  const pending = resource?.status === 'pending';
  const left = useTimeLeft(pending ? resource.expires_at : undefined);
  // A response that is on its way is judged by when it arrived, so it may yet count.
  const open = pending && (left !== null || busy);
  const refused = progress.is === 'failed' && progress.problem.status === 409;
  const ownOrUndecided = busy || progress.is === 'applied';
  const lost = refused || (!!resource && !ownOrUndecided && lostToAnotherResponse(resource, draft, sender.by));

  return (
    <Card
      kind="Question"
      {...{ placement, resource, problem }}
      badge={resource && badgeOf(resource)}
      reread={live.reread}
      finished={!!resource && isSettled(resource)}
    >
      {resource && (
        <>
          {resource.context && (
            <div class="context">
              <LongText>{resource.context}</LongText>
            </div>
          )}
          {open && resource.to && (
            <p class="quiet">
              Waiting for{' '}
              {listOf(
                resource.to.map((name) => audienceName(name)),
                'or',
              )}
              .
            </p>
          )}
          {open && mayRespond(resource, session) && (
            <QuestionForm
              {...{ draft, edit, busy }}
              questions={resource.questions}
              send={(command, body) => send(command, { ...body, ...sender })}
            >
              {resource.to && field}
            </QuestionForm>
          )}
          {open &&
            !mayRespond(resource, session) &&
            resource.questions.map((question) => (
              <div key={question.id}>
                <Prompt question={question} />
              </div>
            ))}
          {open && <CommandStatus progress={progress} />}
          <div role="status">
            {!open && <QuestionOutcome clarification={resource} lost={lost} unused={unusedText(resource, draft)} />}
          </div>
        </>
      )}
    </Card>
  );
}

export function QuestionCard(placement: CardPlacement) {
  return <QuestionView placement={placement} live={useResource('clarifications', placement)} />;
}
