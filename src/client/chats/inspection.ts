import type { ConnectorChannel } from '../../config/connectors';
import { withinDeadline } from '../../config/deadline';
import type { ConnectorClient, ConnectorHost, Finding } from '../../config/platforms/connector';
import { loadConnector } from '../../connectors';
import { causeOf } from '../../domain/shared/failures';
import { after } from '../../domain/shared/time';
import type { ClientContext } from '../context';
import type { Decidable } from '../resources';
import { mayBeOwned, readChannelState } from './channel-state';

/** Longer than each connector's own limit on a call, which says more. */
const TIMEOUT_S = 25;

/** Begins the session id of a test question. */
export const TEST_SESSION = 'parley-check-';

/** The one channel on which a test question is shown. Undefined for any other resource. */
export function testedChannel(resource: Decidable): unknown {
  return 'questions' in resource && resource.session_id.startsWith(TEST_SESSION)
    ? resource.metadata?.channel
    : undefined;
}

/** It takes nothing, so that a platform keeps it for the channel's owner. */
function deafHost(channel: string): ConnectorHost {
  const refuse = (): Promise<never> => Promise.reject(new Error('A check takes no messages'));
  const log = { info() {}, warn() {}, error() {} };
  return { channel, log, message: refuse, click: refuse, connected() {}, disconnected() {}, countExtra() {} };
}

async function checkOnly(client: ConnectorClient): Promise<Finding[]> {
  if (!client.check)
    return [{ about: 'credentials', status: 'warn', text: 'Its connector has no `check`. Try --notify.' }];
  await client.check();
  return [{ about: 'credentials', status: 'ok', text: 'Accepted.' }];
}

async function inspectOwner(context: ClientContext, name: string): Promise<{ finding: Finding; isOwned: boolean }> {
  const [state, isOwned] = await Promise.all([readChannelState(context, name), mayBeOwned(context, name)]);
  if (state?.connected)
    return { isOwned: true, finding: { about: 'owner', status: 'ok', text: `Connected since ${state.since}.` } };
  const finding: Finding = isOwned
    ? { about: 'owner', status: 'fail', text: `Not connected. ${state?.reason}` }
    : { about: 'owner', status: 'warn', text: `No worker owns it. Start one with --channel ${name}.` };
  return { isOwned, finding };
}

/** Tests a channel against its platform, and sends nothing. `context` is undefined while Temporal is away. It never rejects. */
export async function inspectChannel(channel: ConnectorChannel, context?: ClientContext): Promise<Finding[]> {
  const owner =
    context && channel.connector.exclusive
      ? await withinDeadline(after(Date.now(), TIMEOUT_S), () => inspectOwner(context, channel.name)).catch(
          (error: unknown) => ({
            isOwned: true,
            finding: { about: 'owner', status: 'fail', text: causeOf(error) } as const,
          }),
        )
      : undefined;
  const findings = await withinDeadline(after(Date.now(), TIMEOUT_S), async () => {
    const client = await loadConnector(channel, deafHost(channel.name));
    try {
      return await (client.inspect?.({ mayBeOwned: owner?.isOwned ?? true }) ?? checkOnly(client));
    } finally {
      await client.close?.();
    }
  }).catch((error: unknown): Finding[] => {
    const said = error instanceof Error ? error.message : causeOf(error);
    const wayOut = /did not answer|No answer came/.test(said) ? '. Check its address, and the network.' : '';
    return [{ about: 'credentials', status: 'fail', text: said + wayOut }];
  });
  return owner ? [...findings, owner.finding] : findings;
}
