import { gate } from '../../actions/support';
import { hang, openRoom } from '../../rooms/support';
import { eventually, unique } from '../../support/parley';
import {
  asOperator,
  asService,
  AWKWARD,
  browserTest,
  button,
  card,
  customer,
  expectUsable,
  gone,
  holds,
  PHONE,
  press,
  sees,
  withPage,
} from '../support';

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
    return member.id === 'linus'
      ? thinking.opened.then(() => `${AWKWARD}\n\n![chart](https://files.example/c.png)`)
      : 'I will look.';
  };
  await withRoom(script, LED, PHONE, async ({ page, room, say }) => {
    await sees(page, 'No messages yet');
    await say('The disk is full');
    await sees(page, 'Ada gave this to Linus.');
    await sees(page, 'Linus is working…');
    thinking.open();
    await gone(page.getByText('Linus is working…'));
    await sees(page, '<img src=x onerror=alert(1)> <b>bold</b>');
    expect(await page.locator('.log :is(img, b, strong)').allTextContents()).toEqual(['stars']);
    await page.getByRole('link', { name: 'Image: chart' }).waitFor();

    const attachments = [
      { name: 'log.txt', kind: 'file', url: 'https://files.example/log.txt' },
      { name: 'odd.txt', kind: 'file', url: 'javascript:void 0' },
    ];
    await room.post('Something else', { attachments });
    const second = card(page, 'Something else');
    for (const text of ['Nobody was picked, so this stays with Ada.', 'I will look.', 'odd.txt'])
      await sees(second, text);
    expect(await second.getByRole('link').allTextContents()).toEqual(['log.txt']);
    await press(second, 'Reply');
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

browserTest(
  'a mention is completed by keyboard, an unknown one is questioned, and Stop ends only its own thread',
  async () => {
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
      await room.post('@ada another matter', { by: 'lee' });
      await sees(page, 'Ada is working…');
      await press(card(page, 'Hi @linus'), 'Stop');
      await sees(card(page, 'Hi @linus'), 'Stopped by kim.');
      await sees(card(page, 'another matter'), 'Ada is working…');

      await box.fill('@zed');
      await box.press('Enter');
      await sees(page, 'Nobody here is called @zed. Send again to post it anyway.');
      await box.fill('x'.repeat(66_000));
      await sees(page, 'This message is too long.');
    });
  },
);

browserTest('a deferred turn can be retried, and then discarded', async () => {
  await withRoom(hang, { turn_timeout_s: 1 }, {}, async ({ page, room, say }) => {
    await say('@ada hello');
    await sees(page, 'may have done part of its work');
    await press(page, 'Retry');
    await room.until('turn.deferred', 2);
    await press(page, 'Discard');
    await sees(page, 'Ada’s turn was discarded.');
    expect(await button(page, 'Retry').count()).toBe(0);
  });
});

browserTest('Continue gives a bounded discussion a fresh budget', async () => {
  const script = ({ member }) => (member.id === 'ada' ? '@linus, over to you' : 'Done here.');
  await withRoom(script, { max_rounds: 1 }, {}, async ({ page, say }) => {
    await say('@ada hello');
    await sees(page, 'Paused at the limit on rounds, with Linus still to speak.');
    await press(page, 'Continue');
    await sees(page, 'Done here.');
    expect(await button(page, 'Continue').count()).toBe(0);
  });
});

browserTest('a message whose reply was lost is posted once, and what is typed meanwhile is kept', async () => {
  await withRoom(undefined, {}, {}, async ({ page, room, box }) => {
    await page.route('**/messages', (route) => route.fetch().then(() => route.abort()));
    await box.fill('@ada once');
    await box.press('Enter');
    await box.pressSequentially('and more');
    await sees(page, /^Nobody answered\.$/);
    expect(await page.locator('.message', { hasText: '@ada once' }).count()).toBe(1);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
    await page.reload();
    await sees(page, 'Nobody answered.');
    await gone(page.locator('.outgoing'));
    await holds(box, 'and more');
    expect((await room.events()).filter(({ kind }) => kind === 'message.user')).toHaveLength(1);
  });
});

browserTest('a reply streams in, a member’s question is a card, and a reply in an older thread is marked', async () => {
  const writing = gate();
  async function* reply(size) {
    yield `So, **${size}** `;
    await writing.opened;
    yield 'it is.';
  }
  const ask = { questions: [{ prompt: 'Which size?', options: ['Small', 'Large'] }] };
  const script = ({ resumed }) => (resumed ? reply(resumed.outcome.answers[0].selected_labels[0]) : { ask });
  await withRoom(script, {}, PHONE, async ({ page, room, say }) => {
    await say('@ada a box, please');
    await page.getByLabel('Large').check();
    await expectUsable(page);
    await press(page, 'Send answer');
    await sees(page.locator('.draft strong'), 'Large');
    await page.mouse.move(0, 0);
    // An answered card gives up its blank space a moment later, and would then scroll back into view.
    await eventually(async () => {
      const [whole, outcome] = await Promise.all(
        ['.card', '.card > [role=status]'].map((it) => page.locator(it).boundingBox()),
      );
      expect(whole.y + whole.height - outcome.y - outcome.height).toBeLessThan(40);
    });
    await room.post('A long notice\n'.repeat(15), { scheduled: true });
    await room.post('Another notice\n'.repeat(15), { scheduled: true });
    await sees(page, 'Another notice');
    writing.open();
    await press(page, 'New reply in an earlier thread');
    await sees(page, 'So, Large it is.');
    await gone(button(page, 'New reply in an earlier thread'));
    expect(await page.locator('.draft').count()).toBe(0);
  });
});

browserTest('an operator makes a room from the configured agents, and edits it', async () => {
  const name = unique('Desk');
  await asOperator('rooms', PHONE, async (page) => {
    await press(page, 'New room');
    await press(page, 'Create room');
    await sees(page, 'Give the room a name.');
    await expectUsable(page);
    await page.getByLabel('Room name').fill(name);
    await page.getByLabel('Handle').first().fill('@ada');
    await page.getByLabel('mentions nobody').selectOption({ index: 1 });
    await press(page, 'Create room');
    await press(page, 'Edit');
    await page.getByLabel('Display name').first().fill('Ada Lovelace');
    await press(page, 'Save');
    await sees(page, 'Ada Lovelace and safe');
    const { body } = await asService().api.get(`/v1/rooms/${page.url().split('=')[1]}`);
    expect(body).toMatchObject({
      name,
      routing: 'lead',
      lead_member_id: 'ada',
      members: [{ agent: 'scripted' }, { agent: 'safe' }],
    });
  });
});

browserTest('a long log opens at its end, but far enough back to show a turn that needs a person', async () => {
  await withRoom(hang, { turn_timeout_s: 1 }, {}, async ({ page, room }) => {
    await room.post('@ada long ago');
    const real = await room.until('turn.deferred');
    // Posting a thousand messages would be slow, so the page is served the real events between made-up ones.
    const filler = Array.from({ length: 550 }, () => ({ kind: 'room.updated', actor: { kind: 'room' }, payload: {} }));
    const said = (text) => ({
      ...real[0],
      actor: { kind: 'schedule', id: 'cron' },
      payload: { ...real[0].payload, text, thread_id: text },
    });
    const ended = (text) => ({
      ...real[0],
      kind: 'room.activity',
      payload: { thread_id: text, discussion_event_id: real[0].event_id, status: 'settled' },
    });
    const log = [
      said('The first word'),
      ...filler,
      ...real,
      ...filler,
      said('The last word'),
      ended('The last word'),
    ].map((event, index) => ({ ...event, seq: index + 1 }));
    await page.route(`**${room.path}`, async (route) => {
      await route.fulfill({ json: { ...(await (await route.fetch()).json()), last_seq: log.length } });
    });
    await page.route(`**${room.path}/events?*limit=*`, (route) => {
      const [after, limit] = ['after', 'limit'].map((name) =>
        Number(new URL(route.request().url()).searchParams.get(name)),
      );
      return route.fulfill({ json: { items: log.slice(after, after + limit) } });
    });
    await page.reload();
    await sees(page, 'The last word');
    await button(page, 'Retry').waitFor();
    expect(await page.getByText('The first word').count()).toBe(0);
    await press(page, 'Show earlier messages');
    await sees(page, 'The first word');
  });
});
