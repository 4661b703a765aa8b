import type { Source } from '../api/use-lists';
import type { Feed } from '../shared/use-feed';
import { Empty, FeedScreen } from '../ui/screen';
import { AttentionCard } from './attention-card';

/** Parley may still settle a `reconciling` action by itself, but an operator who knows the outcome need not wait. */
export const ATTENTION: Source[] = ['unknown_outcome', 'retryable_failed', 'reconciling'].map((status) => ({
  collection: 'actions',
  status,
}));

export function Attention({ feed }: { feed: Feed }) {
  const empty = (
    <Empty title="Nothing needs attention">
      <p>An action appears here when nobody knows whether it happened, or when it failed and can be tried again.</p>
      <p>
        To see one, confirm an action whose <code>execute</code> throws an error.
      </p>
    </Empty>
  );
  return (
    <FeedScreen title="Needs attention" {...{ feed, empty }} card={(placement) => <AttentionCard {...placement} />} />
  );
}
