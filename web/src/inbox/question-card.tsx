import { useEffect } from 'preact/hooks';
import { pathOf } from '../api/http';
import type { Clarification } from '../api/types';
import { useResource } from '../api/use-resource';
import { useTimeLeft } from '../shared/clock';
import { useDraft, useSession } from '../shared/session';
import { Card, type Placement } from '../ui/card';
import { Pill, Receipt } from '../ui/controls';
import { LongText } from '../ui/text';
import { BLANK, unusedText } from './answers';
import { QuestionForm } from './question-form';
import { QuestionOutcome } from './question-outcome';

const LABELS: Record<string, string> = {
  answered: 'Answered',
  declined: 'Declined',
  cancelled: 'Withdrawn',
  expired: 'Expired',
};

function isSettled({ status, delivery }: Clarification): boolean {
  return status !== 'pending' && delivery !== 'pending' && delivery !== 'started';
}

export function QuestionCard(placement: Placement) {
  const path = pathOf('clarifications', placement.row.id);
  const { name } = useSession();
  const [draft, edit] = useDraft(path, BLANK);
  const { resource, problem, progress, busy, send } = useResource<Clarification>(path, (latest) => {
    return (latest.status === 'pending' && placement.listed) || isSettled(latest) ? 'rest' : 'wait';
  });

  const pending = resource?.status === 'pending';
  const left = useTimeLeft(pending ? resource.expires_at : undefined);
  // A response that is on its way is judged by when it arrived, so it may yet count.
  const open = pending && (left !== null || busy);
  const lost = progress.is === 'failed' && progress.problem.status === 409;
  useEffect(() => void (progress.is === 'applied' && edit(() => undefined)), [progress.is]);

  const badge = resource && (
    <Pill tone={resource.status === 'answered' ? 'good' : 'plain'}>
      {pending ? (left ?? 'Time is up') : (LABELS[resource.status] ?? resource.status)}
    </Pill>
  );
  return (
    <Card {...placement} kind="Question" {...{ badge, problem }} finished={!!resource && isSettled(resource)}>
      {resource && (
        <>
          {resource.context && (
            <div class="context">
              <LongText>{resource.context}</LongText>
            </div>
          )}
          {open && (
            <QuestionForm
              {...{ draft, edit, busy }}
              questions={resource.questions}
              send={(command, body) => send(`${path}/${command}`, { ...body, by: name })}
            />
          )}
          {open && <Receipt progress={progress} />}
          <div role="status">
            {!open && <QuestionOutcome clarification={resource} lost={lost} unused={unusedText(resource, draft)} />}
          </div>
        </>
      )}
    </Card>
  );
}
