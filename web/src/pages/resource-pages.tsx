import type { ComponentChildren } from 'preact';
import { ActionView } from '../../../src/sdk/react/cards/action-card';
import { QuestionView } from '../../../src/sdk/react/cards/question-card';
import { changedKeys, Values } from '../../../src/sdk/react/cards/values';
import { useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useResource, type LiveResource } from '../../../src/sdk/react/live/use-resource';
import { Note, StatusPill } from '../../../src/sdk/react/ui/controls';
import { LongText, Time } from '../../../src/sdk/react/ui/text';
import type { Collection, Resources } from '../api/types';
import { recovery, WorkflowLink } from '../cards/recovery';
import { Steps } from '../cards/steps';
import { actionSteps, questionSteps, type Step } from '../cards/timeline';
import { CustomerLink, SessionLink, WaitingCard } from '../cards/waiting-card';
import { NOUNS } from '../history/table';
import { Markdown } from '../ui/markdown';
import { Empty, Facts, Loading, Panel } from '../ui/screen';
import { Notifications } from './notifications';
import { Page } from './page';

/** What differs between the pages of the four kinds of resource. */
interface Parts {
  main: ComponentChildren;
  facts: Record<string, ComponentChildren>;
  steps?: Step[];
}

interface ResourcePageProps<C extends Collection> {
  collection: C;
  id: string;
  partsOf: (resource: Resources[C], live: LiveResource<Resources[C]>) => Parts;
}

function ResourcePage<C extends Collection>({ collection, id, partsOf }: ResourcePageProps<C>) {
  const isOperator = useSession().role === 'service';
  const live = useResource(collection, { id });
  const { resource, problem } = live;
  const parts = resource && partsOf(resource, live);
  const shown: Resources[Collection] | undefined = resource;
  return (
    <Page title={NOUNS[collection]} subtitle={id}>
      {problem ? (
        <Empty title="This cannot be opened">
          <p>{inPlainWords(problem)}</p>
        </Empty>
      ) : !shown || !parts ? (
        <Loading />
      ) : (
        <div class="two-columns">
          <div class="stack">
            {parts.main}
            {parts.steps && (
              <Panel title="Timeline">
                <Steps steps={parts.steps} />
              </Panel>
            )}
          </div>
          <div class="stack">
            <Panel title="Details">
              <Facts
                facts={{
                  Created: <Time at={shown.created_at} exact />,
                  Session: shown.session_id && <SessionLink id={shown.session_id} />,
                  ...parts.facts,
                  Metadata: 'metadata' in shown && shown.metadata && <Values values={shown.metadata} />,
                  Workflow: isOperator && <WorkflowLink id={shown.workflow_id} />,
                }}
              />
            </Panel>
            {isOperator && parts.steps && <Notifications {...{ collection, id }} status={shown.status} />}
          </div>
        </div>
      )}
    </Page>
  );
}

export function ActionPage({ id }: { id: string }) {
  const isOperator = useSession().role === 'service';
  return (
    <ResourcePage
      collection="actions"
      id={id}
      partsOf={(action, live) => {
        const amended = changedKeys(action.proposed_arguments, action.arguments).length > 0;
        const current = amended ? (action.attempts > 0 ? 'As executed' : 'As amended') : 'Arguments';
        return {
          main: <ActionView placement={isOperator ? { id, kind: 'Action', recovery } : { id }} live={live} />,
          steps: actionSteps(action),
          facts: {
            Customer: isOperator ? <CustomerLink id={action.customer.id} /> : <bdi>{action.customer.id}</bdi>,
            Action: <code>{action.code}</code>,
            'As first proposed': amended && <Values values={action.proposed_arguments} />,
            [current]: <Values values={action.arguments} />,
            Result: isOperator && action.data !== null && (
              <div class="mono">
                <LongText>{JSON.stringify(action.data, null, 2)}</LongText>
              </div>
            ),
            Attempts: isOperator && String(action.attempts),
            'Idempotency key': isOperator && <code class="whole">{action.idempotency_key}</code>,
          },
        };
      }}
    />
  );
}

export function QuestionPage({ id }: { id: string }) {
  return (
    <ResourcePage
      collection="clarifications"
      id={id}
      partsOf={(question, live) => ({
        main: <QuestionView placement={{ id }} live={live} />,
        steps: questionSteps(question),
        facts: {
          Customer: question.customer && <CustomerLink id={question.customer.id} />,
          Deadline: <Time at={question.expires_at} exact />,
        },
      })}
    />
  );
}

export function RunPage({ id }: { id: string }) {
  return (
    <ResourcePage
      collection="subagents"
      id={id}
      partsOf={({ status, agent, prompt, text, error, attempts, waiting_on }) => ({
        main: (
          <>
            <Panel title="Prompt">
              <LongText>{prompt}</LongText>
            </Panel>
            {waiting_on && <WaitingCard key={waiting_on} id={waiting_on} />}
            {text && (
              <Panel title="Reply">
                <Markdown text={text} />
              </Panel>
            )}
            {error && (
              <Note tone="bad">
                <LongText>{error.message}</LongText>
              </Note>
            )}
          </>
        ),
        facts: { Status: <StatusPill status={status} />, Agent: <code>{agent}</code>, Attempts: String(attempts) },
      })}
    />
  );
}

export function StreamPage({ id }: { id: string }) {
  return (
    <ResourcePage
      collection="streams"
      id={id}
      partsOf={({ status, channel, reply_to, text, reason }) => ({
        main: (
          <Panel title="Reply">
            {text ? <Markdown text={text} /> : <p class="quiet">There is no reply.</p>}
            {reason && (
              <Note tone="warn">
                <LongText>{reason}</LongText>
              </Note>
            )}
          </Panel>
        ),
        facts: { Status: <StatusPill status={status} />, Channel: <code>{channel}</code>, To: <bdi>{reply_to}</bdi> },
      })}
    />
  );
}
