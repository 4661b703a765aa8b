import { useState } from 'preact/hooks';
import { parley } from '../api/client';
import type { ChannelState } from '../api/types';
import { useQuery } from '../api/use-query';

/** A connector's state is not in the feed. */
const CHECK_MS = 30_000;

/** The connectors that are down. With no channel configured, it asks only once. */
export function useChannelsDown(operates: boolean, onScreen: boolean): ChannelState[] {
  const [hasChannels, setHasChannels] = useState(true);
  const asks = operates && hasChannels;
  async function read(signal: AbortSignal): Promise<ChannelState[]> {
    if (!asks) return [];
    const { items } = await parley.channels.list({ signal });
    setHasChannels(items.length > 0);
    return items.filter(({ connected }) => connected === false);
  }
  return useQuery(read, [asks, onScreen], asks ? CHECK_MS : undefined).data ?? [];
}
