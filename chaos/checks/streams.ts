import type { Stream } from '../../src/domain/streams/state';
import type { Call } from '../host/calls';
import { check, indexBy, tally, type Interference, type Section } from './check';

export interface StreamStory {
  /** The text of each `finish` that was answered 200, and null for such a `stop`. */
  accepted: (string | null)[];
  final: Stream;
  interference?: Interference;
}

export function isOver({ status }: Stream): boolean {
  return status !== 'open' && status !== 'detached';
}

export function checkStreams(stories: StreamStory[], calls: Call[]): Section {
  const framesOf = indexBy(calls, ({ subject }) => subject);
  const answersOf = ({ stream_id }: Stream): Call[] =>
    framesOf(stream_id).filter(({ text }) => text.startsWith('Answer'));
  const finals = stories.map(({ final }) => final);
  return {
    title: 'Streams',
    figures: {
      opened: stories.length,
      frames: finals.flatMap(({ stream_id }) => framesOf(stream_id)).length,
      ...tally(finals.map(({ status }) => status)),
    },
    checks: [
      check('no refresh after a final frame', finals, ({ stream_id, workflow_id }) => {
        const kinds = framesOf(stream_id).map(({ kind }) => kind);
        const late = kinds.includes('finish') && kinds.lastIndexOf('refresh') > kinds.indexOf('finish');
        return late && `${workflow_id} (${stream_id}) showed: ${kinds.join(', ')}`;
      }),
      check('no answer delivered twice', finals, (final) => {
        return answersOf(final).length > 1 && `${final.workflow_id} showed ${answersOf(final).length} answers`;
      }),
      check('every stream ended, and delivered exactly where its answer was shown', finals, (final) => {
        const shown = answersOf(final).map(({ text }) => text);
        const agrees =
          final.status === 'delivered'
            ? shown[0] === final.text
            : final.status === 'unknown_delivery' || shown.length === 0;
        return !(isOver(final) && agrees) && `${final.workflow_id} is ${final.status}, and showed: ${shown.join(', ')}`;
      }),
      check('no 200 later contradicted', stories, ({ accepted, final, interference }) => {
        const stoppedByOperator = interference !== undefined && final.status === 'stopped';
        const kept =
          stoppedByOperator ||
          accepted.every((text) => text === final.text && (text === null) === (final.status === 'stopped'));
        return (
          !kept &&
          `${final.workflow_id} is ${final.status} with "${final.text}" after 200 for ${JSON.stringify(accepted)}`
        );
      }),
    ],
  };
}
