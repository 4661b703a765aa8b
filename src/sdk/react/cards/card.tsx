import { useEffect, useRef, type ReactNode, type RefObject } from 'react';
import { useConnection, useLabels, useSession, useTimeLeft } from '../live/context';
import { inPlainWords } from '../live/problems';
import type { ParleyRequest } from '../live/statuses';
import type { LiveResource, ResourceRef } from '../live/use-resource';
import { Note, Pill } from '../ui/controls';
import { useFocusKeeper, useKeptHeight } from '../ui/steady';
import { Text, Time } from '../ui/text';

/** Which resource a card shows, and what its screen adds to it. */
export interface CardPlacement extends ResourceRef {
  /** `watched` is true if the card was open at some time. */
  onFinished?: (finished: boolean, watched: boolean) => void;
  /** At the end of the header. */
  link?: ReactNode;
  footer?: (resource: ParleyRequest) => ReactNode;
}

const SOON_MS = 15 * 60_000;

export function TimeLeft({ until, suffix = '' }: { until: string; suffix?: string }) {
  const labels = useLabels();
  const left = useTimeLeft(until);
  const soon = useConnection().msUntil(until) < SOON_MS;
  return <Pill tone={soon ? 'warn' : 'plain'}>{left ? left + suffix : labels.timeIsUp}</Pill>;
}

/** Calls `onSeen` once, when the element first scrolls into view. */
function useFirstSeen(ref: RefObject<HTMLElement | null>, onSeen: (() => void) | undefined): void {
  useEffect(() => {
    if (!onSeen || !ref.current) return undefined;
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      observer.disconnect();
      onSeen();
    });
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [onSeen !== undefined]);
}

interface CardProps {
  placement: CardPlacement;
  live: LiveResource<ParleyRequest>;
  kind: string;
  badge: ReactNode;
  /** Changes when the card may have got shorter for good. */
  phase: string;
  finished: boolean;
  children: ReactNode;
}

export function Card({
  placement,
  live: { resource, problem, reread },
  kind,
  badge,
  phase,
  finished,
  children,
}: CardProps) {
  const { row, onFinished, link, footer } = placement;
  const labels = useLabels();
  const { role } = useSession();
  const element = useFocusKeeper<HTMLElement>();
  useKeptHeight(element, problem?.code ?? phase);
  const ended = finished || problem !== undefined;
  // While no worker runs, the journal's copy does not show that somebody has responded already, such as in another tab.
  useFirstSeen(element, row?.resource && !ended ? reread : undefined);
  const wasOpen = useRef(false);
  wasOpen.current ||= !!resource && !ended;
  useEffect(() => void onFinished?.(ended, wasOpen.current), [ended]);

  const createdAt = (resource ?? row)?.created_at;
  const prompt = resource && ('questions' in resource ? resource.questions[0]?.prompt : resource.prompt);
  // A list's words must not outlast an erasure.
  const text = (!problem && (prompt ?? row?.text)?.split('\n', 1)[0]) || '';
  // A room names each question that its members ask, also one that only the staff may read.
  const isOthers = role === 'person' && problem?.code === 'not_found' && !row && !wasOpen.current;
  return (
    <article
      className={ended ? 'parley-card parley-finished' : 'parley-card'}
      aria-label={text ? `${kind}: ${text}` : kind}
      tabIndex={-1}
      ref={element}
    >
      <header>
        <h2>{kind}</h2>
        <span className="parley-when">{createdAt && <Time at={createdAt} />}</span>
        {badge}
        {!problem && link}
      </header>
      {problem ? (
        <Note>{isOthers ? labels.notForYou : `${labels.unreadable} ${inPlainWords(problem, labels)}`}</Note>
      ) : resource ? (
        children
      ) : (
        <Text className="parley-prompt parley-quiet">{text || labels.loading}</Text>
      )}
      {resource && footer?.(resource)}
    </article>
  );
}
