import { randomUUID } from 'node:crypto';
import { TEST_SESSION } from '../../client/chats/inspection';
import { chatsOf } from '../../client/chats/people';
import { contextOf, type ParleyClient } from '../../client/parley-client';
import type { Finding } from '../../config/platforms/connector';
import { userName } from '../../domain/approvals/names';
import type { Clarification } from '../../domain/clarifications/resource';
import { after } from '../../domain/shared/time';
import { reasonOf } from '../errors';

export interface Trial {
  subject: string;
  waitS: number;
  /** Aborts on Ctrl-C. */
  stopped: AbortSignal;
  report: (finding: Finding) => void;
}

const OPTIONS = ['Yes', 'No'];

/** Undefined while there is still hope of an answer. */
function verdictOn({ status, response, notifications = [] }: Clarification): Omit<Finding, 'about'> | undefined {
  if (response) {
    const [answer] = response.answers;
    const said = answer ? `answered "${answer.selected_labels[0] ?? answer.custom_text}"` : 'declined';
    return { status: 'ok', text: `${response.by} ${said}.` };
  }
  if (status === 'cancelled') return { status: 'fail', text: 'The question was cancelled.' };
  const refused = notifications.find((card) => card.status === 'failed' && card.retry_at === null);
  return refused && { status: 'fail', text: `Not shown. ${refused.reason}` };
}

function whySilent({ notifications: [card] = [] }: Clarification): string {
  if (card?.status === 'sent')
    return "No answer came. If they gave one, check the channel's owner or its signing secret, and that its request URL and links reach the API.";
  return `Not shown. ${card?.reason ?? 'Check that a worker with this configuration runs, and serves the channel.'}`;
}

async function tryChannel(
  parley: ParleyClient,
  channel: string,
  { subject, waitS, stopped, report }: Trial,
): Promise<void> {
  const about = `${channel} question`;
  const giveUpAt = after(Date.now(), waitS);
  let asked = await parley.clarifications.create({
    session_id: TEST_SESSION + randomUUID(),
    customer: { id: subject },
    to: [userName(subject)],
    questions: [{ prompt: `This is a test from \`parley check\`, on ${channel}. Can you read it?`, options: OPTIONS }],
    metadata: { channel },
    // It ends by itself if this process is killed.
    timeout_s: waitS + 60,
  });
  let isShown = false;
  while (!verdictOn(asked) && Date.now() < giveUpAt && !stopped.aborted) {
    // A card's state is not pushed, so it is read again each second.
    asked = await parley.clarifications.get(asked.id, { waitS: 1 });
    if (isShown || asked.notifications?.[0]?.status !== 'sent') continue;
    isShown = true;
    report({ about, status: 'ok', text: `Sent to ${subject}. Waiting for their answer.` });
  }
  report({ about, ...(verdictOn(asked) ?? { status: 'fail', text: whySilent(asked) }) });
  if (asked.status === 'pending')
    await parley.clarifications.cancel(asked.id, { reason: 'The test is over.' }).catch(() => undefined);
}

/** Asks one question on each of a person's channels, by the same path as any other, and reports on each as it goes. */
export async function notify(parley: ParleyClient, trial: Trial): Promise<void> {
  const { subject, report } = trial;
  const fail = (about: string, text: string): void => report({ about, status: 'fail', text });
  const chats = await chatsOf(contextOf(parley).config, subject).catch((error: unknown) =>
    fail('notify', `people.addressesOf failed for ${subject}: ${reasonOf(error)}`),
  );
  if (chats?.length === 0) fail('notify', `${subject} has no address on any channel. Give them one in \`people\`.`);
  await Promise.all(
    (chats ?? []).map(({ channel: { name } }) =>
      tryChannel(parley, name, trial).catch((error: unknown) => fail(`${name} question`, reasonOf(error))),
    ),
  );
}
