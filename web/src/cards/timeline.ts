import { audienceInWords, nameOf, type Sender } from '../../../src/sdk/react/cards/people';
import { describe } from '../../../src/sdk/react/live/statuses';
import type { Action, Clarification, TimelineEntry } from '../api/types';

/** One step of a resource's life, in plain words. */
export interface Step {
  /** Absent where the resource does not record it. */
  at?: string;
  text: string;
  /** What somebody wrote, or what went wrong, by its label. */
  remarks: Record<string, string | null | undefined>;
}

/** " by mia", " by Sam on behalf of cus_1", " by mia, in slack", or nothing. */
export function byline(sender: Sender): string {
  const name = nameOf(sender);
  return name && ` by ${name}`;
}

const RESOLUTIONS: Partial<Record<TimelineEntry['event'], string>> = {
  succeeded: 'it happened',
  errored: 'it went wrong, and some of it may stand',
};

function wordsFor(entry: TimelineEntry, previous: TimelineEntry | undefined, action: Action): string {
  const { event, via, stage } = entry;
  const who = byline(entry);
  const stages = action.approval?.stages ?? [];
  const inStage = stage !== undefined && stages.length > 1 ? `, stage ${stage + 1}` : '';
  if (via === 'resolve') return `Resolved${who}: ${RESOLUTIONS[event] ?? 'it did not happen'}`;
  switch (event) {
    case 'preparing':
      return 'Proposed';
    case 'awaiting_confirmation':
      return 'Put up for confirmation';
    case 'voted':
      return `Confirmed${who}${inStage}`;
    case 'amended':
      return `Amended${who}`;
    case 'escalated': {
      const names = stages[stage ?? 0]?.escalates_to ?? [];
      return names.length > 0 ? `Escalated to ${audienceInWords(names)}` : 'Escalated';
    }
    case 'denied':
      return `A response${who} was not allowed`;
    case 'unchecked':
      return `A response${who} could not be checked, and did not count`;
    case 'approved':
    case 'executing':
      if (previous?.event === 'approved') return 'Started by its caller';
      if (via === 'policy') return 'Approved by policy';
      if (via === 'retry') return `Retried${who}`;
      if (previous?.event === 'voted') return event === 'approved' ? 'Approved' : 'Approved, and started';
      return who ? `Confirmed${who}` : 'Tried again';
    case 'reconciling':
      return 'Asking the host whether it happened';
    case 'failed':
      return via === 'cancel'
        ? `Given up${who}`
        : via === 'timeout'
          ? 'Failed, since nobody retried it in time'
          : 'Failed';
    default:
      return describe(event).label + who;
  }
}

export function actionSteps(action: Action): Step[] {
  const steps = action.timeline.map((entry, index): Step => ({
    at: entry.at,
    text: wordsFor(entry, action.timeline[index - 1], action),
    remarks: {
      Before: entry.previous_prompt,
      Wrote: entry.text,
      Reason: entry.reason,
      Note: entry.note,
      Cause: entry.cause,
    },
  }));
  // A terminated workflow runs no code, so its timeline stops short of its status.
  const recorded = action.timeline.findLast(({ event }) => describe(event).label !== event)?.event;
  const cutShort = `${describe(action.status).label}, since its workflow was ended`;
  return recorded && recorded !== action.status ? [...steps, { text: cutShort, remarks: {} }] : steps;
}

export function questionSteps(question: Clarification): Step[] {
  const { status, response, to } = question;
  const asked = to?.length ? `Asked of ${audienceInWords(to)}` : 'Asked';
  const steps: Step[] = [{ at: question.created_at, text: asked, remarks: {} }];
  if (response) {
    const remarks = { Reason: response.reason };
    steps.push({ at: response.responded_at, text: describe(status).label + byline(response), remarks });
  } else if (status === 'expired') {
    steps.push({ at: question.expires_at, text: 'Expired', remarks: {} });
  } else if (status === 'cancelled') {
    const who = byline({ by: question.cancelled_by, operator: question.cancel_operator });
    steps.push({ text: `Withdrawn${who}`, remarks: { Reason: question.cancel_reason } });
  }
  return steps;
}
