import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as pause } from 'node:timers/promises';
import type { Action } from '../../src/domain/actions/resource';
import { checkGuarded, type GuardedStory } from '../checks/guarded';
import type { Random } from '../random';
import { OVERDUE_MS, TIMEOUT_S } from '../schedule';
import { hostUrl } from '../settings';
import type { Topology } from '../topology';
import { inParallel, type Workload, type World } from './workload';

const RUNNER = join(__dirname, '../host/runner.mjs');
const HARMED_LIVES = 2;

interface Line {
  step: string;
  id?: string;
  status?: string;
}

/** Agents in processes of their own call a guarded tool. They are killed at a step, or frozen there while a rival starts. */
export function guarded({ api, stop }: World, { apiUrls, settings }: Topology): Workload {
  const stories: GuardedStory[] = [];
  const frozen = new Set<() => void>();
  process.on('exit', () => frozen.forEach((kill) => kill()));

  async function play(index: number, random: Random): Promise<void> {
    const asks = random.chance(0.7);
    const word = random.chance(0.85) ? 'confirm' : 'decline';
    const story: GuardedStory = { order: `guarded-${index}`, mayRun: !asks, harms: [], told: [], actions: [] };
    const { order } = story;
    stories.push(story);

    /** Resolves when the next life may start, with when this one ends. */
    async function live(harm?: { step: string; kills: boolean }): Promise<{ ended: Promise<unknown> }> {
      const job = { url: random.pick(apiUrls), host: hostUrl(settings, 'write'), order, asks, leaseS: TIMEOUT_S };
      const child = spawn(process.execPath, [RUNNER, JSON.stringify(job)], {
        env: {},
        stdio: ['pipe', 'pipe', 'inherit'],
      });
      const kill = (): void => void child.kill('SIGKILL');
      const forMs = random.between(500, OVERDUE_MS);
      const work: Promise<unknown>[] = [];
      const struck = new Promise<void>((resolve) => {
        createInterface(child.stdout).on('line', (text) => {
          const { step, id, status } = JSON.parse(text) as Line;
          if (status && status !== 'unavailable') story.told.push(status);
          if (id) {
            story.mayRun ||= word === 'confirm';
            work.push(api.command(`/v1/actions/${id}/${word}`, { by: order }).catch((error: unknown) => error));
          }
          if (step !== harm?.step) return;
          story.harms.push(`${harm.kills ? 'killed' : 'frozen'} when ${step}`);
          child.kill(harm.kills ? 'SIGKILL' : 'SIGSTOP');
          harm = undefined;
          frozen.add(kill);
          work.push(pause(forMs).then(() => child.kill('SIGCONT') && frozen.delete(kill)));
          resolve();
        });
      });
      const ended = once(child, 'close').then(async ([code]) => {
        const failure = (await Promise.all(work)).find((each) => each instanceof Error);
        return failure ?? (code ? new Error(`A runner exited with ${code}`) : undefined);
      });
      await Promise.race([struck, ended]);
      return { ended };
    }

    const steps = [...(asks ? ['shown'] : []), 'granted', 'running', 'wrote'];
    const lives = [];
    for (let life = 0; life < HARMED_LIVES; life++)
      lives.push(await live({ step: random.pick(steps), kills: random.chance(0.5) }));
    const toldBefore = story.told.length;
    while (story.told.length === toldBefore && !stop.aborted) {
      const failure = await (await live()).ended;
      if (failure) throw failure;
    }
    const failure = (await Promise.all(lives.map(({ ended }) => ended))).find(Boolean);
    if (failure) throw failure;
  }

  return {
    play,
    async judge({ ledger }) {
      await inParallel(stories, async (story) => {
        const listed = await api.list<Action>(`/v1/actions?session_id=${story.order}`);
        story.actions = await Promise.all(listed.map(({ id }) => api.get<Action>(`/v1/actions/${id}`)));
      });
      return checkGuarded(stories, ledger);
    },
  };
}
