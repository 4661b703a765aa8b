/*
 * Temporal evaluates a bundle's modules again for each open workflow, the user's own included. So each workflow here
 * loads its code only when it runs, and costs the others no memory or start-up time. Export nothing else from here.
 */
/* eslint-disable @typescript-eslint/no-require-imports -- `import()` would split the bundle. */
import type * as actions from './actions';
import type * as cards from './cards';
import type * as chats from './chats';
import type * as clarifications from './clarifications';
import type * as pauses from './pauses';
import type * as registers from './registers';
import type * as rooms from './rooms';
import type * as claim from './claims';
import type * as event from './events';
import type * as broadcast from './broadcasts';
import { defineWorkflow } from './shell/define';
import type * as streams from './streams';
import type * as subagents from './subagents';

/**
 * An agent asks a person up to ten questions, and waits.
 *
 * @example
 * await client.workflow.start('parleyClarification', {
 *   taskQueue: 'parley',
 *   workflowId,
 *   args: [{ session_id: 'chat-7', questions: [{ prompt: 'Which size?' }] }],
 * });
 */
export const parleyClarification: typeof clarifications.parleyClarification = defineWorkflow(
  'parleyClarification',
  () => (require('./clarifications') as typeof clarifications).parleyClarification,
);

/** A write that people confirm, and that then happens at most once. Start it with `propose` or `actions.create`. */
export const parleyAction: typeof actions.parleyAction = defineWorkflow(
  'parleyAction',
  () => (require('./actions') as typeof actions).parleyAction,
);

/** People and several agents in one chat. Start it with `rooms.create`. */
export const parleyRoom: typeof rooms.parleyRoom = defineWorkflow(
  'parleyRoom',
  () => (require('./rooms') as typeof rooms).parleyRoom,
);

/** Keeps a chat platform's reply slot alive, and delivers the answer. Start it with `streams.create`. */
export const parleyStream: typeof streams.parleyStream = defineWorkflow(
  'parleyStream',
  () => (require('./streams') as typeof streams).parleyStream,
);

/** One run of an agent. Start it with `delegate` or `subagents.create`. */
export const parleySubagent: typeof subagents.parleySubagent = defineWorkflow(
  'parleySubagent',
  () => (require('./subagents') as typeof subagents).parleySubagent,
);

/**
 * The lock that keeps an open action's twins, or a repeat of an open question, from starting. Only Parley starts it,
 * but your workflow bundle must export it.
 */
export const parleyClaim = defineWorkflow('parleyClaim', () => (require('./claims') as typeof claim).parleyClaim);

/**
 * Delivers events to `onEvent` and to webhooks, and retries them. Only Parley starts it, but your workflow bundle must
 * export it.
 */
export const parleyEvent = defineWorkflow('parleyEvent', () => (require('./events') as typeof event).parleyEvent);

/**
 * Cancels what is open in a session, or detaches a channel's streams. Only Parley starts it, but your workflow bundle
 * must export it.
 */
export const parleySweep = defineWorkflow(
  'parleySweep',
  () => (require('./broadcasts') as typeof broadcast).parleySweep,
);

/**
 * Shows one question or action to people as cards, and keeps those up to date until it ends. Only Parley starts it, but
 * your workflow bundle must export it.
 */
export const parleyCards = defineWorkflow('parleyCards', () => (require('./cards') as typeof cards).parleyCards);

/**
 * One chat on a platform. It passes each message to the question or action that waits there, or else to the chat's
 * agent or room. Only Parley starts it, but your workflow bundle must export it.
 */
export const parleyChat = defineWorkflow('parleyChat', () => (require('./chats') as typeof chats).parleyChat);

/**
 * Records whether a channel is connected, so that any API process can read it. Only Parley starts it, but your workflow
 * bundle must export it.
 */
export const parleyChannelState = defineWorkflow(
  'parleyChannelState',
  () => (require('./registers') as typeof registers).parleyChannelState,
);

/** A link with which one person can decide one resource. Only Parley starts it, but your workflow bundle must export it. */
export const parleyLink = defineWorkflow('parleyLink', () => (require('./registers') as typeof registers).parleyLink);

/**
 * Holds the ids of a session's new questions and actions that the database did not take, until lists show them. Only
 * Parley starts it, but your workflow bundle must export it.
 */
export const parleyUnlisted = defineWorkflow(
  'parleyUnlisted',
  () => (require('./registers') as typeof registers).parleyUnlisted,
);

/** When a session was last cancelled, or a subject revoked. Only Parley starts it, but your workflow bundle must export it. */
export const parleyMark = defineWorkflow('parleyMark', () => (require('./registers') as typeof registers).parleyMark);

/** The list of the pauses in force. Only Parley starts it, but your workflow bundle must export it. */
export const parleyPauses = defineWorkflow('parleyPauses', () => (require('./pauses') as typeof pauses).parleyPauses);

/** Who made one pause, and why. Only Parley starts it, but your workflow bundle must export it. */
export const parleyPause = defineWorkflow('parleyPause', () => (require('./pauses') as typeof pauses).parleyPause);
