import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Problem } from '../api/http';
import type { Row } from '../api/use-lists';
import { useSession } from '../shared/session';
import { Note } from './controls';
import { useFocusKeeper } from './focus';
import { useKeptHeight } from './steady';
import { Text, Time } from './text';

/** What a screen tells each of its cards. */
export interface Placement {
  row: Row;
  /** While a list has it, that list will show when it changes. */
  listed: boolean;
  onFinished?: (finished: boolean) => void;
}

interface CardProps extends Placement {
  kind: string;
  badge: ComponentChildren;
  finished: boolean;
  problem?: Problem;
  /** Nothing while the resource is being read. */
  children: ComponentChildren;
}

export function Card({ row, kind, badge, finished, problem, onFinished, children }: CardProps) {
  const { role } = useSession();
  const element = useFocusKeeper<HTMLElement>();
  useKeptHeight(element);
  const over = finished || problem !== undefined;
  useEffect(() => onFinished?.(over), [over]);
  return (
    <article class={over ? 'card finished' : 'card'} aria-label={`${kind}: ${row.text}`} tabIndex={-1} ref={element}>
      <header>
        <h2>{kind}</h2>
        <span class="origin">
          <Time at={row.created_at} />
          {role === 'service' && (
            <>
              {' · '}
              <bdi title="Session">{row.session_id}</bdi>
            </>
          )}
        </span>
        {!problem && badge}
      </header>
      {(!problem && children) || <Text class="prompt quiet">{row.text}</Text>}
      {problem && <Note>This can no longer be read. {problem.detail}</Note>}
    </article>
  );
}
