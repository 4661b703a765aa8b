import { useState } from 'preact/hooks';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { parley } from '../api/client';
import type { ChannelState } from '../api/types';

/** A connector's state is not in the feed. */
const CHECK_MS = 30_000;

/** The connectors that are down. With no channel configured, the API is asked only once. */
export function useChannelsDown(isOperator: boolean, onScreen: boolean): ChannelState[] {
  const [hasChannels, setHasChannels] = useState(true);
  const enabled = isOperator && hasChannels;
  async function read(signal: AbortSignal): Promise<ChannelState[]> {
    if (!enabled) return [];
    const { items } = await parley.channels.list({ signal });
    setHasChannels(items.length > 0);
    return items.filter(({ connected }) => connected === false);
  }
  return useQuery(read, [enabled, onScreen], enabled ? CHECK_MS : undefined).data ?? [];
}
