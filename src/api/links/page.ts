import { isProvisional, withoutNotes, type Action } from '../../domain/actions/resource';
import { promptFor, unmasked } from '../../domain/actions/shown';
import { isAction } from '../../domain/approvals/audience';
import type { Clarification } from '../../domain/clarifications/resource';
import { isSettled, promptOf, revisionOf, statusLines, ballotOf } from '../../connectors/shared/cards';
import { escapeHtml } from '../../domain/shared/text';
import { fieldset, shown, textArea, writtenIn } from './fields';
import { STYLE } from './style';
import type { Words } from './words';

/* The page of a link. It has no script, so nothing but a person's press can send its forms. */

export interface LinkView {
  resource: Action | Clarification;
  subject: string;
  /** The name under which this deployment writes to people. */
  sender?: string;
  mayDecide: boolean;
  words: Words;
  /** Why the last press changed nothing. */
  notice?: string;
  /** The form that the last press sent, so that the person need not fill it in again. */
  sent?: URLSearchParams;
  /** True if the last press is stored, and no worker has judged it yet. */
  isQueued?: boolean;
}

/** While an action runs, or waits for anything else, the page reloads this often. */
const RELOAD_S = { running: 2, waiting: 30 };
const SOON_MS = 15 * 60_000;
/** A longer prompt is set as running text. */
const HEADLINE_LENGTH = 200;
const UNITS_MS = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000 };
/** Each of Parley's lines that matters begins with a sign. */
const TONES = { good: /^✅/, bad: /^❌/, warn: /^(⚠|❓|✏)/, busy: /^(⏳|⏸)/, ended: /^(🚫|⌛)/ };

function wholePage({ language }: Words, title: string, content: string, reloadS?: number): string {
  return `<!doctype html>
<html lang="${language}"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="robots" content="noindex">${reloadS === undefined ? '' : `<meta http-equiv="refresh" content="${reloadS}">`}
<title>${escapeHtml(title)}</title><style>${STYLE}</style></head>
<body><main>
${content}
</main></body></html>`;
}

/** A page that shows nothing but why. */
export function closedPage(words: Words, why: string): string {
  return wholePage(words, why, `<h1>${escapeHtml(why)}</h1>`);
}

/** It is rounded down, so that nobody is promised time that they lack. */
function timeLeft(until: string, { language, page }: Words): string {
  const ms = Date.parse(until) - Date.now();
  const parts = Object.entries(UNITS_MS).map(([unit, size], index, all) => {
    const count = Math.floor((ms % (all[index - 1]?.[1] ?? Infinity)) / size);
    return count > 0 ? new Intl.NumberFormat(language, { style: 'unit', unit }).format(count) : '';
  });
  const first = parts.findIndex(Boolean);
  const left = parts
    .slice(first, first < 2 ? first + 2 : first + 1)
    .join(' ')
    .trim();
  return `<span class="pill${ms < SOON_MS ? ' warn' : ''}">${ms >= 1000 ? page.left(left) : page.timeIsUp}</span>`;
}

function prompt(text: string): string {
  return `<p class="text prompt${text.length > HEADLINE_LENGTH ? ' long' : ''}">${shown(text)}</p>`;
}

/** A guarded tool's arguments are always shown, also where its caller wrote the prompt. */
function request(action: Action, { page }: Words): string {
  const text = unmasked(action.prompt ?? action.code);
  if (action.executor !== 'caller') return prompt(text);
  const call = promptFor(action.code, action.arguments);
  const [headline = '', ...rest] = call.split('\n\n');
  const block = (lines: string): string => `<pre class="text">${shown(lines)}</pre>`;
  if (text === call) return prompt(headline) + (rest.length > 0 ? block(rest.join('\n\n')) : '');
  return `${prompt(text)}<div class="tight"><h2>${page.arguments}</h2>${block([action.code, ...rest].join('\n\n'))}</div>`;
}

function stages({ approval }: Action, { page }: Words): string {
  if (!approval || approval.stages.reduce((sum, { count }) => sum + count, 0) < 2) return '';
  const steps = approval.stages.map(({ by, count, votes, escalated, escalates_to }, index) => {
    const names = [...by, ...(escalated ? escalates_to : [])].map((name) =>
      name === 'customer' ? page.theCustomer : name.replace(/^\w+:/, ''),
    );
    const title = `${votes.length >= count ? '✓' : `${index + 1}.`} ${shown(page.anyOf(names))}`;
    const current = index === approval.stage ? ' aria-current="step"' : '';
    return `<li${current}><b>${title}</b><span class="quiet">${page.votes(votes.length, count)}</span></li>`;
  });
  return `<ol>${steps.join('')}</ol>`;
}

/** A card's lines, with an outcome's whole message, and with the reasons that this reader may see. */
function linesFor({ resource, subject, words }: LinkView): string[] {
  const reason = (text?: string | null): string[] => (text ? [words.page.reasonGiven(text)] : []);
  if (!isAction(resource)) return [...statusLines(resource, words), ...reason(resource.response?.reason)];
  const staff = resource.approval !== null && subject !== resource.customer.id;
  const action = withoutNotes(resource, { subject, staff });
  const lines = statusLines({ ...action, message: null }, words, true, staff);
  const outcome = action.message && !action.paused ? [`${lines.pop() ?? ''} ${action.message}`] : [];
  const reasonFor = (kind: string): string[] => reason(action.timeline.findLast(({ event }) => event === kind)?.reason);
  const amended = lines.findLastIndex((line) => line.startsWith('✏'));
  const explained = lines.map((line, index) => (index === amended ? [line, ...reasonFor('amended')].join('\n') : line));
  return [...explained, ...outcome, ...reasonFor('declined')];
}

function statusLine(line: string): string {
  const tone = Object.entries(TONES).find(([, sign]) => sign.test(line))?.[0];
  return `<p class="text ${tone ? `note ${tone}` : 'quiet'}">${shown(line)}</p>`;
}

function facts({ resource, subject, sender, words: { language, page } }: LinkView): string {
  const format = new Intl.DateTimeFormat(language === 'en' ? 'en-GB' : language, {
    dateStyle: 'medium',
    timeStyle: 'short',
    timeZone: 'UTC',
  });
  const time = (at: string): string => `<time datetime="${at}">${format.format(new Date(at))} UTC</time>`;
  const { customer, created_at, expires_at } = resource;
  const rows = [
    [page.from, sender && shown(sender)],
    [page.customer, customer && customer.id !== subject && shown(customer.id)],
    [page.sent, time(created_at)],
    [page.deadline, ballotOf(resource) !== null && expires_at && time(expires_at)],
  ];
  return `<dl>${rows.map(([name, value]) => (value ? `<dt>${name}</dt><dd>${value}</dd>` : '')).join('')}</dl>`;
}

/** Decline has a form of its own, which takes one press to open and another, further down, to send. */
function forms({ resource, subject, words, sent }: LinkView): string {
  const button = (decision: string, label: string, style = ''): string =>
    `<button class="${style}" name="decision" value="${decision}">${label}</button>`;
  const revision = isAction(resource) ? `<input type="hidden" name="revision" value="${revisionOf(resource)}">` : '';
  const answered = sent?.get('decision') === 'answer' ? sent : undefined;
  const offersGrant = isAction(resource) && resource.can_remember;
  const [fields, buttons] = isAction(resource)
    ? [[], button('confirm', words.confirm, 'primary') + (offersGrant ? button('allow', words.allow) : '')]
    : [
        resource.questions.map((each, index) => fieldset(each, index, words, answered)),
        button('answer', words.send, 'primary'),
      ];
  const notes = [offersGrant && words.allowMeans, words.actingAs(subject)].filter(Boolean).join(' ');
  return `<form method="post">${revision}${fields.join('\n')}
<div class="buttons">${buttons}</div><p class="quiet">${shown(notes)}</p></form>
<details${sent?.get('decision') === 'decline' ? ' open' : ''}><summary>${words.decline}…</summary>
<form method="post">${revision}<p>${words.page.declineIsFinal}</p>
<label class="quiet">${words.page.reason}${textArea({ name: 'reason' }, writtenIn(sent, 'reason'))}</label>
<div class="buttons">${button('decline', words.page.reallyDecline, 'danger')}</div></form></details>`;
}

function reloadOf({ resource, mayDecide, notice, isQueued }: LinkView): number | undefined {
  if (mayDecide || notice || isQueued) return undefined;
  if (isProvisional(resource) || ballotOf(resource) !== null || (isAction(resource) && resource.paused))
    return RELOAD_S.waiting;
  return isSettled(resource) ? undefined : RELOAD_S.running;
}

export function linkPage(view: LinkView): string {
  const { resource, mayDecide, words, notice } = view;
  const waits = ballotOf(resource) !== null;
  const title = isAction(resource) ? words.action : words.question;
  const lines = [...linesFor(view), ...(waits && !mayDecide ? [view.isQueued ? words.received : words.waiting] : [])];
  const status = `<div role="status">${lines.map(statusLine).join('')}</div>`;
  const context = !isAction(resource) && resource.context && `<p class="text">${shown(resource.context)}</p>`;
  const content = [
    `<header><h1>${title}</h1>${waits && resource.expires_at ? timeLeft(resource.expires_at, words) : ''}</header>`,
    notice && `<p role="alert" class="note bad">${escapeHtml(notice)}</p>`,
    ...(isAction(resource)
      ? [request(resource, words), status, waits && stages(resource, words), facts(view)]
      : mayDecide
        ? [facts(view), context, status]
        : [context, prompt(promptOf(resource)), status, facts(view)]),
    mayDecide && forms(view),
  ];
  return wholePage(words, title, content.filter(Boolean).join('\n'), reloadOf(view));
}
