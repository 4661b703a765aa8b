import { Pill } from '../../../src/sdk/react/ui/controls';
import { LongText, Time } from '../../../src/sdk/react/ui/text';
import type { ChannelState } from '../api/types';
import { ActionFacts, recovery } from '../cards/recovery';
import { WaitingCard } from '../cards/waiting-card';
import { QueueScreen } from '../queue/queue-screen';
import type { QueueQuery } from '../queue/read';
import type { LiveListing } from '../queue/use-listing';
import { Empty } from '../ui/screen';

/** Parley may still settle a `reconciling` action by itself, but an operator who knows the outcome need not wait. */
export const ATTENTION: QueueQuery = {
  sources: [{ collection: 'actions', statuses: ['unknown_outcome', 'retryable_failed', 'reconciling'] }],
  order: 'created',
};

function ChannelCard({ channel: { name, platform, since, reason } }: { channel: ChannelState }) {
  return (
    <article class="card" aria-label={`Channel: ${name}`}>
      <header>
        <h2>Channel</h2>
        <span class="when">
          {since && (
            <>
              since <Time at={since} />
            </>
          )}
        </span>
        <Pill tone="bad">Down</Pill>
      </header>
      <p class="prompt">
        <bdi>{name}</bdi>
        {platform && ` (${platform})`} is not connected
      </p>
      {reason && <LongText>{reason}</LongText>}
      <p class="quiet">People may not be hearing of what waits for them. It can still be decided here.</p>
    </article>
  );
}

export function Attention({ list, channelsDown }: { list: LiveListing; channelsDown: ChannelState[] }) {
  const empty = channelsDown.length === 0 && (
    <Empty title="Nothing needs attention">
      <p>
        An action appears here when nobody knows whether it happened, or when it failed and can be tried again. So does
        a channel that is down.
      </p>
      <p>
        To see one, confirm an action whose <code>execute</code> throws an error.
      </p>
    </Empty>
  );
  return (
    <QueueScreen
      title="Needs attention"
      {...{ list, empty }}
      summary={`${list.listing?.total === 1 ? 'action' : 'actions'}, oldest first`}
      card={(placement) => (
        <WaitingCard
          {...placement}
          kind="Action"
          facts={(action) => <ActionFacts action={action} />}
          recovery={recovery}
        />
      )}
      above={channelsDown.map((channel) => (
        <ChannelCard key={channel.name} channel={channel} />
      ))}
    />
  );
}
