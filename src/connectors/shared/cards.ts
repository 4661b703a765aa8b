import { hasOutcome, isApprovedByPolicy, type Action } from '../../domain/actions/resource';
import { promptFor, unmasked } from '../../domain/actions/shown';
import { isAction } from '../../domain/approvals/audience';
import type { Clarification, Question } from '../../domain/clarifications/resource';
import { takesNumbers } from '../../domain/clarifications/typed';
import { fold, oneLine } from '../../domain/shared/text';
import type { Card, CardAbilities, CardButton } from '../../config/platforms/connector';
import type { Phrases } from './phrases';
import { voteLines } from './votes';

type Decidable = Action | Clarification;

/**
 * What a button does. `revision` is that of the action as the card showed it, and `allow` confirms it with a grant. The
 * options of a question that takes a boolean are yes and no.
 */
export type Choice = { kind: 'confirm' | 'allow' | 'decline'; revision: number } | { kind: 'option'; index: number };

/** How much is shown of a card that the platform has refused as too long. */
const SHORT_LENGTH = 300;
/** A phone may show no more columns of a button's label than this. */
const LABEL_COLUMNS = 16;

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
  /** True if only the action's approvers read it. */
  staff?: boolean;
  /** True if the platform has refused it as too long. */
  short?: boolean;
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
    /^([0-9a-f]{32}):(\d{1,6}):(confirm|allow|decline|option):(\d{1,6})$/.exec(value) ?? [];
  if (key === undefined) return undefined;
  const choice: Choice =
    kind === 'confirm' || kind === 'allow' || kind === 'decline'
      ? { kind, revision: Number(count) }
      : { kind: 'option', index: Number(count) };
  return { key, number: Number(number), choice };
}

/** One line for each option, so that no label can put other words beside a number. */
export function optionLines(options: Question['options']): string[] {
  return options.map(({ label, description }, index) =>
    oneLine(unmasked(`${index + 1}. ${label}${description ? ` (${description})` : ''}`), Infinity),
  );
}

function questionText({ title, prompt, options }: Question): string {
  return [title, prompt, ...optionLines(options)].filter(Boolean).join('\n');
}

/** A guarded tool's arguments are what is confirmed, so they follow a prompt that its caller wrote. */
function actionText({ prompt, code, executor, arguments: args }: Action): string {
  if (executor !== 'caller') return prompt ?? code;
  const call = promptFor(code, args);
  return prompt === null || prompt === call ? call : `${prompt}\n\n${call}`;
}

/** What is being asked, without its context or options. */
export function promptOf(resource: Decidable): string {
  return unmasked(
    isAction(resource) ? actionText(resource) : resource.questions.map(({ prompt }) => prompt).join('\n'),
  );
}

function bodyOf(resource: Decidable): string {
  if (isAction(resource)) return promptOf(resource);
  return unmasked([resource.context, ...resource.questions.map(questionText)].filter(Boolean).join('\n\n'));
}

/** The line that says that an action is a repeat, if it is one. */
export function repeatLines(resource: Decidable, phrases: Phrases): string[] {
  const at = isAction(resource) ? resource.repeats?.at : undefined;
  return at === undefined ? [] : [phrases.repeats(`${at.slice(0, 10)} ${at.slice(11, 16)} UTC`)];
}

function limitLines({ overages = [] }: Action, phrases: Phrases): string[] {
  return overages.map(({ name, max, excess }) =>
    excess === null ? phrases.uncheckedLimit(name) : phrases.overLimit(name, max, excess),
  );
}

function actionStatus(action: Action, phrases: Phrases, staff: boolean): string[] {
  const { status, message, timeline } = action;
  const { earlier, current } = voteLines(action, phrases);
  const decliner = timeline.findLast(({ event }) => event === 'declined')?.by;
  const lines = [
    ...repeatLines(action, phrases),
    ...(staff ? limitLines(action, phrases) : []),
    ...earlier,
    ...current,
    isApprovedByPolicy(action) && phrases.byPolicy,
    decliner !== undefined && phrases.declinedBy(oneLine(decliner)),
    status !== 'preparing' &&
      status !== 'awaiting_confirmation' &&
      (action.paused ? phrases.paused : `${phrases.status[status]} ${unmasked(oneLine(message ?? '', 600))}`.trim()),
  ];
  return lines.filter((line) => line !== false);
}

function questionStatus({ status, response }: Clarification, phrases: Phrases, showsAnswers: boolean): string[] {
  if (status === 'pending') return [];
  const who = response?.by && (status === 'answered' ? phrases.answeredBy : phrases.declinedBy)(oneLine(response.by));
  const answers = (showsAnswers ? (response?.answers ?? []) : []).flatMap(({ selected_labels, custom_text, value }) =>
    typeof value === 'boolean'
      ? phrases[value ? 'yes' : 'no']
      : [...selected_labels, value ?? custom_text ?? []].flat(),
  );
  return [...(who ? [who] : []), `${phrases.status[status]} ${oneLine(answers.join('; '), 600)}`.trim()];
}

/** Who has decided so far, and how it has ended if it has. Only `staff` are told of limits. */
export function statusLines(resource: Decidable, phrases: Phrases, showsAnswers = true, staff = false): string[] {
  return isAction(resource) ? actionStatus(resource, phrases, staff) : questionStatus(resource, phrases, showsAnswers);
}

/** Numbers the labels as the card's list does, if two might look the same once a platform has cut them. */
function distinctLabels(labels: string[], decline: string): string[] {
  const asSeen = (label: string): string =>
    fold(label)
      .replace(/[\p{C}\p{Default_Ignorable_Code_Point}]/gu, '')
      .replace(/\s+/g, ' ')
      .trim()
      .replace(/[\u2e80-\ud7ff]/g, '$&$&')
      .slice(0, LABEL_COLUMNS);
  const differ = new Set(['', decline, ...labels].map(asSeen)).size === labels.length + 2;
  return labels.map((label, index) => oneLine(unmasked(differ ? label : `${index + 1}. ${label}`), 70));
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
    const confirm = button(phrases.confirm, { kind: 'confirm', revision }, 'primary');
    if (!resource.can_remember || abilities.buttons < 3) return { buttons: [confirm, ...decline], hints: [] };
    return { buttons: [confirm, button(phrases.allow, { kind: 'allow', revision }), ...decline], hints: [] };
  }
  const { options = [], multiple = false, allow_custom_text = false, schema } = resource.questions[0] ?? {};
  const choices = (labels: string[]): CardButton[] => [
    ...distinctLabels(labels, phrases.decline).map((label, index) => button(label, { kind: 'option', index })),
    ...decline,
  ];
  if (schema?.type === 'boolean' && abilities.buttons >= 3)
    return { buttons: choices([phrases.yes, phrases.no]), hints: [] };
  if (schema) return { buttons: decline, hints: [phrases.replyWithValue(schema)] };
  if (options.length === 0) return { buttons: decline, hints: [phrases.replyWithText] };
  const ownWords = allow_custom_text ? [phrases.orReplyWithText] : [];
  if (multiple || options.length >= abilities.buttons)
    return {
      buttons: decline,
      hints: [takesNumbers(options) ? phrases.replyWithNumber : phrases.replyWithLabel, ...ownWords],
    };
  return { buttons: choices(options.map(({ label }) => label)), hints: ownWords };
}

export function shortened(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).toWellFormed()}…`;
}

export function drawCard(resource: Decidable, view: CardView): DrawnCard {
  const { abilities, phrases, linkable } = view;
  const whole = bodyOf(resource);
  const status = statusLines(resource, phrases, view.decides, view.staff);
  // The room that a platform leaves beside the body is for Parley's usual lines, and not for earlier prompts.
  const earlier = isAction(resource) ? voteLines(resource, phrases).earlier.join('\n') : '';
  const tooLong = view.short === true || whole.length + earlier.length > abilities.maxLength;
  const cut = tooLong || (!isAction(resource) && resource.questions.length > 1);
  const brief = tooLong && (view.short === true || earlier !== '');
  const card = {
    title: isAction(resource) ? phrases.action : phrases.question,
    body: shortened(whole, brief ? SHORT_LENGTH : abilities.maxLength),
    status: brief
      ? status.map((line) => shortened(line, Math.min(SHORT_LENGTH, Math.floor(abilities.maxLength / status.length))))
      : status,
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
  if (view.group && hints.length > 0) hints.push(abilities.needsReply ? phrases.replyToThis : phrases.mentionMe);
  if (buttons.some(({ label }) => isAction(resource) && label === phrases.allow)) hints.push(phrases.allowMeans);
  const takesSeveral = !isAction(resource) && resource.questions[0]?.multiple === true;
  return { ...withStatus(...hints), buttons, linkLabel: takesSeveral && linkable ? phrases.open : undefined };
}
