import type { Action } from '../../domain/actions/resource';
import { isAction } from '../../domain/approvals/audience';
import type { AnswerClarification } from '../../domain/clarifications/bodies';
import type { Clarification, Question } from '../../domain/clarifications/resource';
import { isSettled, promptOf, revisionOf, statusLines, ballotOf } from '../../connectors/shared/cards';
import { escapeHtml } from '../../connectors/shared/html';
import type { Phrases } from '../../connectors/shared/phrases';

/* The page of a link. It has no script, so nothing but a person's press can send its forms. */

export interface LinkView {
  resource: Action | Clarification;
  subject: string;
  mayDecide: boolean;
  phrases: Phrases;
  /** Why the last press changed nothing. */
  notice?: string;
  /** The form that the last press sent, so that the person need not fill it in again. */
  sent?: URLSearchParams;
}

const STYLE = `
:root{color-scheme:light dark;font:17px/1.5 system-ui,sans-serif}
body{margin:0;padding:16px}main{max-width:36rem;margin:0 auto}
h1{font-size:1.25rem}p,legend,label{overflow-wrap:anywhere}
.text{white-space:pre-wrap}.prompt{border-left:4px solid #888;padding-left:12px}
[role=alert]{border:2px solid #b91c1c;border-radius:8px;padding:12px}
fieldset{border:0;margin:0 0 16px;padding:0;min-width:0}legend{font-weight:600;padding:0}label{display:block;padding:10px 0}
textarea{box-sizing:border-box;width:100%;font:inherit}
button{width:100%;min-height:48px;margin-top:12px;border:1px solid #888;border-radius:8px;font:inherit;cursor:pointer}
.primary{background:#1d4ed8;border-color:#1d4ed8;color:#fff}`;

/** While an action runs or waits for others, the page reloads this often. */
const RELOAD_S = { running: 2, waiting: 30 };

export function page({ language }: Phrases, title: string, content: string, reloadS?: number): string {
  return `<!doctype html>
<html lang="${language}"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="robots" content="noindex">${reloadS === undefined ? '' : `<meta http-equiv="refresh" content="${reloadS}">`}
<title>${escapeHtml(title)}</title><style>${STYLE}</style></head>
<body><main><h1>${escapeHtml(title)}</h1>
${content}
</main></body></html>`;
}

function fieldset(
  { title, prompt, options, multiple, allow_custom_text }: Question,
  index: number,
  { phrases, sent }: LinkView,
): string {
  const choices = options.map(({ label, description }, number) => {
    const checked = sent?.getAll(`options-${index}`).includes(String(number)) ? ' checked' : '';
    const input = `<input type="${multiple ? 'checkbox' : 'radio'}" name="options-${index}" value="${number}"${checked}>`;
    return `<label>${input} ${escapeHtml(description ? `${label} (${description})` : label)}</label>`;
  });
  const written = `<textarea name="text-${index}" rows="3" maxlength="2000">${escapeHtml(sent?.get(`text-${index}`) ?? '')}</textarea>`;
  const ownWords = allow_custom_text ? `<label>${phrases.ownWords}${written}</label>` : '';
  return `<fieldset><legend class="text">${escapeHtml([title, prompt].filter(Boolean).join('\n'))}</legend>${choices.join('')}${ownWords}</fieldset>`;
}

function form(view: LinkView): string {
  const { resource, phrases } = view;
  const [fields, decision, label] = isAction(resource)
    ? [`<input type="hidden" name="revision" value="${revisionOf(resource)}">`, 'confirm', phrases.confirm]
    : [resource.questions.map((question, index) => fieldset(question, index, view)).join('\n'), 'answer', phrases.send];
  return `<form method="post">${fields}
<button class="primary" name="decision" value="${decision}">${label}</button>
<button name="decision" value="decline">${phrases.decline}</button></form>
<p>${escapeHtml(phrases.actingAs(view.subject))}</p>`;
}

export function linkPage(view: LinkView): string {
  const { resource, mayDecide, phrases, notice } = view;
  const waits = ballotOf(resource) !== null;
  const shown = isAction(resource) ? [promptOf(resource)] : [resource.context, !mayDecide && promptOf(resource)];
  const status = [...statusLines(resource, phrases), ...(waits && !mayDecide ? [phrases.waiting] : [])];
  const content = [
    notice && `<p role="alert">${escapeHtml(notice)}</p>`,
    ...shown.map((text) => text && `<p class="text prompt">${escapeHtml(text)}</p>`),
    `<div role="status">${status.map((line) => `<p>${escapeHtml(line)}</p>`).join('')}</div>`,
    mayDecide && form(view),
  ];
  const reloadS = mayDecide || notice || isSettled(resource) ? undefined : waits ? RELOAD_S.waiting : RELOAD_S.running;
  return page(
    phrases,
    isAction(resource) ? phrases.action : phrases.question,
    content.filter(Boolean).join('\n'),
    reloadS,
  );
}

/** The answers in a sent form. An option that the question lacks is passed on as it is, to be refused. */
export function answersIn(sent: URLSearchParams, { questions }: Clarification): AnswerClarification['answers'] {
  return questions.map(({ id, options }, index) => ({
    question_id: id,
    selected_options: sent
      .getAll(`options-${index}`)
      .map((value) => options.find((_option, number) => String(number) === value)?.id ?? `#${value}`),
    custom_text: sent.get(`text-${index}`)?.replaceAll('\r\n', '\n'),
  }));
}
