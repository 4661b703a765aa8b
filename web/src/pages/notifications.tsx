import { pathOf } from '../../../src/sdk/react/live/connection';
import { isFinal, type Tone } from '../../../src/sdk/react/live/statuses';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Pill } from '../../../src/sdk/react/ui/controls';
import { LongText, Time } from '../../../src/sdk/react/ui/text';
import { parley } from '../api/client';
import type { CardNotification, Collection } from '../api/types';
import { Panel } from '../ui/screen';

const STATUSES: Record<CardNotification['status'], [Tone, string]> = {
  pending: ['busy', 'Sending'],
  sent: ['good', 'Sent'],
  unknown: ['warn', 'May not have arrived'],
  failed: ['bad', 'Failed'],
  skipped: ['plain', 'Not sent'],
};
/** Notifications are not in the feed. */
const CHECK_MS = 15_000;

/** Who was told of a resource, and where. Nothing if no connector is configured. */
export function Notifications({ collection, id, status }: { collection: Collection; id: string; status: string }) {
  const read = (signal: AbortSignal) =>
    parley.request<{ notifications?: CardNotification[] }>('GET', pathOf(collection, id), {}, { signal });
  const notifications = useQuery(read, [status], isFinal(status) ? undefined : CHECK_MS).data?.notifications;
  if (!notifications) return null;
  return (
    <Panel title="Notifications">
      {notifications.length === 0 && <p class="quiet">Nobody has been notified.</p>}
      {notifications.map(({ channel, subject, status: sent, at, reason, retry_at }) => (
        <div class="notification">
          <p>
            <span>
              <bdi>{subject ?? 'The chat'}</bdi>, in <bdi>{channel}</bdi> · <Time at={at} />
            </span>
            <Pill tone={STATUSES[sent][0]}>{STATUSES[sent][1]}</Pill>
          </p>
          {reason && (
            <div class="quiet">
              <LongText>{reason}</LongText>
            </div>
          )}
          {retry_at && (
            <p class="quiet">
              Next try: <Time at={retry_at} />
            </p>
          )}
        </div>
      ))}
    </Panel>
  );
}
