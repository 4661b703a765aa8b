import type { Subagent, SubagentStatus } from '../../src/domain/subagents/resource';
import type { Call } from '../host/calls';
import { check, indexBy, tally, type Section } from './check';

export interface RunStory {
  prompt: string;
  /** Each outcome that a client was given. */
  seen: SubagentStatus[];
  final: Subagent;
}

export function checkRuns(stories: RunStory[], calls: Call[]): Section {
  const callsOf = indexBy(calls, ({ subject }) => subject);
  return {
    title: 'Sub-agent runs',
    figures: { started: stories.length, ...tally(stories.map(({ final }) => final.error?.kind ?? final.status)) },
    checks: [
      check('no run is repeated', stories, ({ prompt, final }) => {
        return callsOf(prompt).length > 1 && `${final.workflow_id} ran ${callsOf(prompt).length} times`;
      }),
      check("a success has its own agent's answer", stories, ({ prompt, final }) => {
        const answered = callsOf(prompt).length > 0 && final.text === `Did ${prompt}`;
        return final.status === 'succeeded' && !answered && `${final.workflow_id} succeeded with "${final.text}"`;
      }),
      check('every run ended, as its clients were told', stories, ({ seen, final }) => {
        const agrees = final.status !== 'running' && seen.every((status) => status === final.status);
        return !agrees && `${final.workflow_id} is ${final.status}, and its clients saw: ${seen.join(', ')}`;
      }),
      check('none fails on a worker that lacks its agent', stories, ({ final }) => {
        const cause = final.error?.message ?? '';
        return /no agent named/.test(cause) && `${final.workflow_id} failed: ${cause}`;
      }),
    ],
  };
}
