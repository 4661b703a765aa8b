/*
 * Temporal evaluates a bundle's modules again for each open workflow, the user's own included. So each of these loads
 * its code only when it runs, and no workflow pays in memory or start-up time for the flows that it is not.
 */
/* eslint-disable @typescript-eslint/no-require-imports -- `import()` would split the bundle. */
import type * as actions from './actions';
import type * as cards from './cards';
import type * as chats from './chats';
import type * as clarifications from './clarifications';
import type * as registers from './registers';
import type * as rooms from './rooms';
import type * as claim from './shared/claim';
import type * as event from './shared/event';
import type * as sweep from './shared/sweep';
import { defineWorkflow } from './shared/define';
import type * as streams from './streams';
import type * as subagents from './subagents';

/** An agent asks a person up to ten questions, and waits. */
export const parleyClarification = defineWorkflow(
  'parleyClarification',
  () => (require('./clarifications') as typeof clarifications).parleyClarification,
);

/** A narrow write that the customer confirms, and that then happens at most once. */
export const parleyAction = defineWorkflow('parleyAction', () => (require('./actions') as typeof actions).parleyAction);

/** People and several agents in one chat. */
export const parleyRoom = defineWorkflow('parleyRoom', () => (require('./rooms') as typeof rooms).parleyRoom);

/** Keeps a chat platform's reply slot alive, and delivers the answer. */
export const parleyStream = defineWorkflow('parleyStream', () => (require('./streams') as typeof streams).parleyStream);

/** One run of an agent. */
export const parleySubagent = defineWorkflow(
  'parleySubagent',
  () => (require('./subagents') as typeof subagents).parleySubagent,
);

/** A lock that another workflow holds. */
export const parleyClaim = defineWorkflow('parleyClaim', () => (require('./shared/claim') as typeof claim).parleyClaim);

/** Events on their way to their receivers. */
export const parleyEvent = defineWorkflow('parleyEvent', () => (require('./shared/event') as typeof event).parleyEvent);

/** The cancelling of a session, or the detaching of a channel. */
export const parleySweep = defineWorkflow('parleySweep', () => (require('./shared/sweep') as typeof sweep).parleySweep);

/** The cards that show one question or action to people, kept up to date until it ends. */
export const parleyCards = defineWorkflow('parleyCards', () => (require('./cards') as typeof cards).parleyCards);

/** One chat on a platform, whose messages go to what waits there, or to its agent or room. */
export const parleyChat = defineWorkflow('parleyChat', () => (require('./chats') as typeof chats).parleyChat);

/** Whether a channel is connected, for any API process to read. */
export const parleyChannelState = defineWorkflow(
  'parleyChannelState',
  () => (require('./registers') as typeof registers).parleyChannelState,
);

/** A link with which one person can decide one resource. */
export const parleyLink = defineWorkflow('parleyLink', () => (require('./registers') as typeof registers).parleyLink);
