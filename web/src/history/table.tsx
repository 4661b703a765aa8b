import { useState } from 'preact/hooks';
import { decisionOn } from '../../../src/sdk/react/cards/people';
import { useChanges } from '../../../src/sdk/react/live/context';
import { newerOf } from '../../../src/sdk/react/live/newer';
import { describe } from '../../../src/sdk/react/live/statuses';
import { Pill, StatusPill } from '../../../src/sdk/react/ui/controls';
import { Time } from '../../../src/sdk/react/ui/text';
import type { Collection, Resources, Row } from '../api/types';
import { byline } from '../cards/timeline';
import { pageOf } from '../shared/route';

export const NOUNS = {
  actions: 'Action',
  clarifications: 'Question',
  subagents: 'Agent run',
  streams: 'Reply stream',
  rooms: 'Room',
};

/** More than the two lines that a row shows. */
const MAX_TITLE = 400;

function decisionOf(resource: Resources[Collection] | undefined): string {
  if (resource && 'timeline' in resource) return decisionOn(resource);
  return resource && 'response' in resource && resource.response
    ? describe(resource.status).label + byline(resource.response)
    : '';
}

function TableRow({ row }: { row: Row }) {
  const [fromFeed, setFromFeed] = useState<Row['resource']>();
  useChanges((change) => {
    if (change.kind === 'event' && change.resource.id === row.id) setFromFeed(change.resource as Row['resource']);
  });
  const resource = fromFeed ? newerOf(row.resource, fromFeed) : row.resource;
  const shown = resource ?? row;
  // An agent run's summary is the start of its reply, in raw Markdown, so its prompt makes the better title.
  const prompt = resource && 'prompt' in resource ? resource.prompt?.slice(0, MAX_TITLE) : undefined;
  return (
    <tr>
      <td class="when">
        <Time at={row.created_at} />
      </td>
      <td class="what">
        <a href={pageOf(row)} dir="auto">
          {prompt ?? (row.text || row.id)}
        </a>
        <p class="quiet">
          <bdi>{row.code ?? NOUNS[row.collection]}</bdi> ·{' '}
          <bdi>{(resource && 'customer' in resource && resource.customer?.id) || row.session_id}</bdi>
        </p>
      </td>
      <td class="status">
        {'paused' in shown && shown.paused ? <Pill tone="warn">On hold</Pill> : <StatusPill status={shown.status} />}
      </td>
      {row.resource && <td class="decided">{decisionOf(resource)}</td>}
    </tr>
  );
}

/** Resources, one to a row. The feed keeps each row current. */
export function ResourceTable({ rows }: { rows: Row[] }) {
  return (
    <table class="resources">
      <thead>
        <tr>
          <th class="when">Created</th>
          <th>What</th>
          <th class="status">Status</th>
          {rows[0]?.resource && <th class="decided">Decision</th>}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <TableRow key={row.id} row={row} />
        ))}
      </tbody>
    </table>
  );
}
