import { approversOf, hasOutcome, isApprovedByPolicy, type Action } from '../../domain/actions/resource';
import { isAction } from '../../domain/approvals/audience';
import type { Clarification, Question } from '../../domain/clarifications/resource';
import { takesNumbers } from '../../domain/clarifications/typed';
import { oneLine } from '../../domain/shared/text';
import type { Card, CardAbilities, CardButton } from '../../config/platforms/connector';
import type { Phrases } from './phrases';

type Decidable = Action | Clarification;

/** What a button does. `revision` is that of the action as the card showed it. */
export type Choice = { kind: 'confirm' | 'decline'; revision: number } | { kind: 'option'; index: number };

/** Which card is being drawn, for whom, and on what platform. */
export interface CardView {
  /** Identifies the workflow that keeps the resource's cards. */
  key: string;
  /** This card's place in that workflow's list. */
  number: number;
  /** The `ballotOf` the resource when the card was sent. */
  turn: string;
  /** False for a reader who cannot decide, and is only kept informed. */
  decides: boolean;
  /** True in a chat of several people, where a bot hears only what is addressed to it. */
  group: boolean;
  abilities: CardAbilities;
  phrases: Phrases;
  /** Whether the card can be given a link to its page. */
  linkable: boolean;
}

export interface DrawnCard extends Omit<Card, 'link'> {
  /** True if the card shows too little to decide from: its prompt was cut, or it is a form of several questions. */
  cut: boolean;
  /** Set if the card needs a link to its page. */
  linkLabel?: string;
}

export function revisionOf(resource: Decidable): number {
  return isAction(resource) ? (resource.approval?.revision ?? 1) : 1;
}

/** `REVISION.STAGE` of what now waits for people, or null if nothing does. Each new value calls for new cards. */
export function ballotOf(resource: Decidable): string | null {
  if (resource.status !== 'pending' && resource.status !== 'awaiting_confirmation') return null;
  return `${revisionOf(resource)}.${isAction(resource) ? (resource.approval?.stage ?? 0) : 0}`;
}

export function isSettled(resource: Decidable): boolean {
  return isAction(resource) ? hasOutcome(resource) : resource.status !== 'pending';
}

function buttonValue({ key, number }: CardView, choice: Choice): string {
  return `${key}:${number}:${choice.kind}:${choice.kind === 'option' ? choice.index : choice.revision}`;
}

/** Undefined for a value that no card of Parley's holds. */
export function readButton(value: string): { key: string; number: number; choice: Choice } | undefined {
  const [, key, number, kind, count] =
    /^([0-9a-f]{32}):(\d{1,6}):(confirm|decline|option):(\d{1,6})$/.exec(value) ?? [];
  if (key === undefined) return undefined;
  const choice: Choice =
    kind === 'confirm' || kind === 'decline'
      ? { kind, revision: Number(count) }
      : { kind: 'option', index: Number(count) };
  return { key, number: Number(number), choice };
}

function questionText({ title, prompt, options }: Question): string {
  const choices = options.map(
    ({ label, description }, index) => `${index + 1}. ${label}${description ? ` (${description})` : ''}`,
  );
  return [title, prompt, ...choices].filter(Boolean).join('\n');
}

/** What is being asked, without its context or options. */
export function promptOf(resource: Decidable): string {
  return isAction(resource)
    ? (resource.prompt ?? resource.code)
    : resource.questions.map(({ prompt }) => prompt).join('\n');
}

function bodyOf(resource: Decidable): string {
  if (isAction(resource)) return promptOf(resource);
  return [resource.context, ...resource.questions.map(questionText)].filter(Boolean).join('\n\n');
}

/** The line that says that an action is a repeat, if it is one. */
export function repeatLines(resource: Decidable, phrases: Phrases): string[] {
  const at = isAction(resource) ? resource.repeats?.at : undefined;
  return at === undefined ? [] : [phrases.repeats(`${at.slice(0, 10)} ${at.slice(11, 16)} UTC`)];
}

function actionStatus(action: Action, phrases: Phrases): string[] {
  const { status, message, timeline } = action;
  const approvers = approversOf(action);
  const decliner = timeline.findLast(({ event }) => event === 'declined')?.by;
  const lines = [
    ...repeatLines(action, phrases),
    approvers.length > 0 && phrases.confirmedBy(oneLine(approvers.join(', '), 300)),
    isApprovedByPolicy(action) && phrases.byPolicy,
    decliner !== undefined && phrases.declinedBy(oneLine(decliner)),
    status !== 'preparing' &&
      status !== 'awaiting_confirmation' &&
      `${phrases.status[status]} ${oneLine(message ?? '', 600)}`.trim(),
  ];
  return lines.filter((line) => line !== false);
}

function questionStatus({ status, response }: Clarification, phrases: Phrases, showsAnswers: boolean): string[] {
  if (status === 'pending') return [];
  const who = response?.by && (status === 'answered' ? phrases.answeredBy : phrases.declinedBy)(oneLine(response.by));
  const answers = (showsAnswers ? (response?.answers ?? []) : []).flatMap((each) =>
    [...each.selected_labels, each.custom_text ?? []].flat(),
  );
  return [...(who ? [who] : []), `${phrases.status[status]} ${oneLine(answers.join('; '), 600)}`.trim()];
}

/** Who has decided so far, and how it has ended if it has. */
export function statusLines(resource: Decidable, phrases: Phrases, showsAnswers = true): string[] {
  return isAction(resource) ? actionStatus(resource, phrases) : questionStatus(resource, phrases, showsAnswers);
}

/** The ways to decide from the card itself: its buttons, and lines on how to reply. */
function controls(resource: Decidable, view: CardView): { buttons: CardButton[]; hints: string[] } {
  const { phrases, abilities } = view;
  const revision = revisionOf(resource);
  const button = (label: string, choice: Choice, style?: CardButton['style']): CardButton => ({
    label,
    value: buttonValue(view, choice),
    style,
  });
  const decline = abilities.buttons >= 2 ? [button(phrases.decline, { kind: 'decline', revision }, 'danger')] : [];

  if (isAction(resource)) {
    if (decline.length === 0) return { buttons: [], hints: [phrases.replyYesOrNo] };
    return { buttons: [button(phrases.confirm, { kind: 'confirm', revision }, 'primary'), ...decline], hints: [] };
  }
  const { options = [], multiple = false, allow_custom_text = false } = resource.questions[0] ?? {};
  if (options.length === 0) return { buttons: decline, hints: [phrases.replyWithText] };
  const ownWords = allow_custom_text ? [phrases.orReplyWithText] : [];
  if (multiple || options.length >= abilities.buttons)
    return {
      buttons: decline,
      hints: [takesNumbers(options) ? phrases.replyWithNumber : phrases.replyWithLabel, ...ownWords],
    };
  const choices = options.map(({ label }, index) => button(oneLine(label, 70), { kind: 'option', index }));
  return { buttons: [...choices, ...decline], hints: ownWords };
}

export function drawCard(resource: Decidable, view: CardView): DrawnCard {
  const { abilities, phrases, linkable } = view;
  const whole = bodyOf(resource);
  const tooLong = whole.length > abilities.maxLength;
  const cut = tooLong || (!isAction(resource) && resource.questions.length > 1);
  const card = {
    title: isAction(resource) ? phrases.action : phrases.question,
    body: tooLong ? `${whole.slice(0, abilities.maxLength - 1).toWellFormed()}…` : whole,
    status: statusLines(resource, phrases, view.decides),
    buttons: [],
    cut,
  };
  const withStatus = (...lines: string[]): DrawnCard => ({ ...card, status: [...card.status, ...lines] });

  const ballot = ballotOf(resource);
  if (ballot === null) return card;
  if (!view.turn.startsWith(`${revisionOf(resource)}.`)) return withStatus(phrases.changed, phrases.waiting);
  if (ballot !== view.turn || !view.decides) return withStatus(phrases.waiting);
  if (abilities.links) return { ...card, linkLabel: phrases.open };
  if (cut)
    return linkable
      ? { ...withStatus(phrases.onlyOnPage), linkLabel: phrases.open }
      : withStatus(phrases.onlyOnPage, phrases.useConsole);

  const { buttons, hints } = controls(resource, view);
  if (view.group && hints.length > 0) hints.push(phrases.mentionMe);
  const takesSeveral = !isAction(resource) && resource.questions[0]?.multiple === true;
  return { ...withStatus(...hints), buttons, linkLabel: takesSeveral && linkable ? phrases.open : undefined };
}
