import { ActionCard, type ActionPlacement } from '../../../src/sdk/react/cards/action-card';
import type { CardPlacement } from '../../../src/sdk/react/cards/card';
import { QuestionCard } from '../../../src/sdk/react/cards/question-card';
import { Values } from '../../../src/sdk/react/cards/values';
import { useSession } from '../../../src/sdk/react/live/context';
import { collectionOf, needsOperator, type ParleyRequest } from '../../../src/sdk/react/live/statuses';
import { useStore } from '../../../src/sdk/react/live/store';
import { journal } from '../api/client';
import { rememberEnding } from '../shared/endings';
import { hrefOf, pageOf, route } from '../shared/route';

export function SessionLink({ id }: { id: string }) {
  return (
    <a href={hrefOf('session', id)}>
      <bdi>{id}</bdi>
    </a>
  );
}

/** Only the journal can list a customer's actions, so with no journal this is plain text. */
export function CustomerLink({ id }: { id: string }) {
  if (useStore(journal) === 'absent') return <bdi>{id}</bdi>;
  return (
    <a href={hrefOf('customer', id)}>
      <bdi>{id}</bdi>
    </a>
  );
}

/** What a room's member asks or proposes has the room's id as its session. */
const ROOM_ID = /^room_[0-9a-f]{32}$/;

/** Where a resource came from, for an operator. */
function Origin({ resource }: { resource: ParleyRequest }) {
  const { metadata, session_id } = resource;
  const { screen, id } = useStore(route);
  const inOpenRoom = id === session_id;
  const hasMetadata = metadata && Object.keys(metadata).length > 0;
  const attention = needsOperator(resource) && screen !== 'attention';
  if (inOpenRoom && !hasMetadata && !resource.customer) return null;
  return (
    <footer>
      <p class="origin">
        {resource.customer && (
          <span>
            Customer <CustomerLink id={resource.customer.id} />
          </span>
        )}
        {!ROOM_ID.test(session_id) ? (
          <span>
            Session <SessionLink id={session_id} />
          </span>
        ) : (
          !inOpenRoom && <a href={hrefOf('room', session_id)}>Open the room that it came from</a>
        )}
        {attention && <a href="#attention">Open Needs attention</a>}
      </p>
      {hasMetadata && (
        <details>
          <summary>Metadata</summary>
          <Values values={metadata} />
        </details>
      )}
    </footer>
  );
}

/** The card of a question or an action, whichever the id names, with the console's links. */
export function WaitingCard(props: ActionPlacement) {
  const { id } = props;
  const collection = collectionOf(id);
  const placement: CardPlacement = {
    ...props,
    link: (
      <a class="link" href={pageOf({ collection, id })}>
        Details
      </a>
    ),
    footer: useSession().role === 'service' ? (resource) => <Origin resource={resource} /> : undefined,
    onFinished(finished, watched) {
      props.onFinished?.(finished, watched);
      if (finished && watched) rememberEnding(id);
    },
  };
  return collection === 'actions' ? <ActionCard {...placement} /> : <QuestionCard {...placement} />;
}
