import { createContext, type ComponentChildren } from 'preact';
import { useContext, useEffect, useRef } from 'preact/hooks';
import { journal } from '../api/feed';
import { inPlainWords, type Problem } from '../api/problems';
import type { Action, Clarification } from '../api/types';
import type { ResourceRef } from '../api/use-resource';
import { useTimeLeft, msUntil } from '../shared/clock';
import { rememberEnding } from '../shared/endings';
import { hrefOf, route } from '../shared/route';
import { useSession } from '../shared/session';
import { useStore } from '../shared/store';
import { Note, Pill } from '../ui/controls';
import { useFirstSeen } from '../ui/first-seen';
import { useFocusKeeper } from '../ui/focus';
import { useKeptHeight } from '../ui/steady';
import { Text, Time } from '../ui/text';
import { Values } from './values';

/** Which resource a card shows, and how the card tells its screen that it has finished. */
export interface CardPlacement extends ResourceRef {
  onFinished?: (finished: boolean) => void;
}

/** True on a resource's own page, which shows the facts around the card. */
export const OnOwnPage = createContext(false);

const SOON_MS = 15 * 60_000;

export function TimeLeft({ until, suffix = '' }: { until: string; suffix?: string }) {
  const left = useTimeLeft(until);
  return <Pill tone={msUntil(until) < SOON_MS ? 'warn' : 'plain'}>{left ? left + suffix : 'Time is up'}</Pill>;
}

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
function Origin({ resource }: { resource: Action | Clarification }) {
  const { metadata, session_id } = resource;
  const inOpenRoom = useStore(route).id === session_id;
  const hasMetadata = metadata && Object.keys(metadata).length > 0;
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

interface CardProps {
  placement: CardPlacement;
  kind: 'Question' | 'Confirmation' | 'Action';
  resource?: Action | Clarification;
  badge: ComponentChildren;
  finished: boolean;
  problem?: Problem;
  reread: () => void;
  children: ComponentChildren;
}

export function Card({
  placement: { id, row, onFinished },
  kind,
  resource,
  badge,
  finished,
  problem,
  reread,
  children,
}: CardProps) {
  const { role } = useSession();
  const onOwnPage = useContext(OnOwnPage);
  const element = useFocusKeeper<HTMLElement>();
  useKeptHeight(element);
  const ended = finished || problem !== undefined;
  // While no worker runs, the journal's copy does not show that somebody has responded already, such as in another tab.
  useFirstSeen(element, row?.resource && !ended ? reread : undefined);
  const wasOpen = useRef(false);
  wasOpen.current ||= !!resource && !ended;
  useEffect(() => {
    onFinished?.(ended);
    if (ended && wasOpen.current) rememberEnding(id);
  }, [ended]);

  // A room names each question that its members ask, also one that only the staff may read.
  if (role === 'person' && problem?.code === 'not_found' && !resource && !row && !onOwnPage)
    return <Note>This is not for you to see.</Note>;

  const createdAt = (resource ?? row)?.created_at;
  const text =
    row?.text ?? (resource && ('questions' in resource ? resource.questions[0]?.prompt : resource.prompt)) ?? '';
  return (
    <article class={ended ? 'card finished' : 'card'} aria-label={`${kind}: ${text}`} tabIndex={-1} ref={element}>
      <header>
        <h2>{kind}</h2>
        <span class="when">{createdAt && <Time at={createdAt} />}</span>
        {!problem && badge}
        {!onOwnPage && (
          <a class="link" href={hrefOf(kind === 'Question' ? 'question' : 'action', id)}>
            Details
          </a>
        )}
      </header>
      {resource && !problem ? children : <Text class="prompt quiet">{text || 'Loading…'}</Text>}
      {problem && <Note>This can no longer be read. {inPlainWords(problem)}</Note>}
      {role === 'service' && resource && !problem && !onOwnPage && <Origin resource={resource} />}
    </article>
  );
}
