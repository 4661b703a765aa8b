import { gate } from '../../actions/support';
import { hang, openRoom } from '../../rooms/support';
import { asService, AWKWARD, browserTest, button, card, customer, expectUsable, gone, holds } from '../support';
import { PHONE, sees, withPage } from '../support';

const members = ['Ada', 'Linus', 'Grace'].map((name) => ({
  handle: name.toLowerCase(),
  display_name: name,
  agent: 'scripted',
}));
const LED = { routing: 'lead', lead_member_id: 'ada' };

async function withRoom(script, more, options, use) {
  const room = await openRoom(asService(), script, { members, ...more });
  const kim = await customer({ subject: 'kim', room_ids: [room.id] });
  await withPage(`${kim.link}&room=${room.id}`, options, (page) => {
    const box = page.getByRole('textbox', { name: 'Message' });
    async function say(text) {
      await box.fill(text);
      await box.press('Enter');
      await holds(box, '');
    }
    return use({ page, room, box, say });
  });
}

browserTest('a room shows who was given a message, who is working, the reply, and a fallback', async () => {
  const thinking = gate();
  const script = ({ leadRouting, member, prompt }) => {
    if (leadRouting) return prompt.includes('disk') ? '{"assign": ["linus"]}' : 'No idea';
    return member.id === 'linus' ? thinking.opened.then(() => AWKWARD) : 'I will look.';
  };
  await withRoom(script, LED, PHONE, async ({ page, room, say }) => {
    await sees(page, 'No messages yet');
    await say('The disk is full');
    await sees(page, 'Ada gave this to Linus.');
    await sees(page, 'Linus is working…');
    thinking.open();
    await gone(page.getByText('Linus is working…'));
    expect(await page.locator('.message .text').allTextContents()).toEqual(['The disk is full', AWKWARD]);

    const attachments = [
      { name: 'log.txt', kind: 'file', url: 'https://files.example/log.txt' },
      { name: 'odd.txt', kind: 'file', url: 'javascript:void 0' },
    ];
    await room.post('Something else', { attachments });
    const second = card(page, 'Something else');
    for (const text of ['Nobody was picked, so this stays with Ada.', 'I will look.', 'odd.txt'])
      await sees(second, text);
    expect(await second.getByRole('link').allTextContents()).toEqual(['log.txt']);
    await button(second, 'Reply').click();
    await say('@grace thanks');
    await sees(second, '@grace thanks');
    await expectUsable(page);

    await page.getByRole('link', { name: 'All rooms' }).click();
    await page.getByRole('link', { name: room.body.name }).click();
    await sees(page, '@grace thanks');
    await asService().api.delete(room.path);
    await sees(page, 'This room is closed.');
  });
});

browserTest('a mention is completed by keyboard, and Stop ends the turn that it began', async () => {
  await withRoom(hang, {}, {}, async ({ page, room, box }) => {
    await box.pressSequentially('Hi @');
    await page.getByRole('listbox').waitFor();
    await expectUsable(page);
    await box.press('ArrowDown');
    await box.press('Enter');
    await holds(box, 'Hi @linus ');
    await box.pressSequentially('and @G');
    await page.getByRole('option', { name: 'grace' }).click();
    await holds(box, 'Hi @linus and @grace ');
    await box.press('Enter');
    await sees(page, 'Linus is working…');
    await button(page, 'Stop').click();
    await sees(page, 'Stopped.');
    await gone(button(page, 'Stop'));
    expect((await room.until('room.stop_requested')).at(2).payload).toEqual({ by: 'kim' });
  });
});

browserTest('a deferred turn can be retried, and then discarded', async () => {
  await withRoom(hang, { turn_timeout_s: 1 }, {}, async ({ page, room, say }) => {
    await say('@ada hello');
    await sees(page, 'may have done part of its work');
    await button(page, 'Retry').click();
    await room.until('turn.deferred', 2);
    await button(page, 'Discard').click();
    await sees(page, 'Ada’s turn was discarded.');
    expect(await button(page, 'Retry').count()).toBe(0);
  });
});

browserTest('Continue gives a bounded discussion a fresh budget', async () => {
  const script = ({ member }) => (member.id === 'ada' ? '@linus, over to you' : 'Done here.');
  await withRoom(script, { max_rounds: 1 }, {}, async ({ page, say }) => {
    await say('@ada hello');
    await sees(page, 'Paused at the limit on rounds, with Linus still to speak.');
    await button(page, 'Continue').click();
    await sees(page, 'Done here.');
    expect(await button(page, 'Continue').count()).toBe(0);
  });
});

browserTest('a message whose reply was lost is posted once, however often it is sent', async () => {
  await withRoom(undefined, {}, {}, async ({ page, room, box }) => {
    await page.route('**/messages', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await box.fill('@ada once');
    await box.press('Enter');
    await sees(page, 'This may not have been sent.');
    await page.reload();
    await holds(box, '@ada once');
    await button(page, 'Send').click();
    await holds(box, '');
    await sees(page, 'Nobody answered.');
    expect((await room.events()).filter(({ kind }) => kind === 'message.user')).toHaveLength(1);
  });
});

browserTest('a long log opens at its end, and reads back to its beginning on request', async () => {
  await withRoom(undefined, {}, {}, async ({ page, room }) => {
    await sees(page, 'No messages yet');
    await room.post('The first word', { scheduled: true });
    await sees(page, 'The first word');
    await room.post('The last word', { scheduled: true });
    // The page is told of a log that is 500 events longer, so that it starts reading at the second message.
    await page.route(`**${room.path}`, async (route) => {
      await route.fulfill({ json: { ...(await (await route.fetch()).json()), last_seq: 502 } });
    });
    await page.reload();
    await sees(page, 'The last word');
    expect(await page.getByText('The first word').count()).toBe(0);
    await button(page, 'Show earlier messages').click();
    await gone(button(page, 'Show earlier messages'));
    expect(await page.locator('.message .text').allTextContents()).toEqual(['The first word', 'The last word']);
  });
});
