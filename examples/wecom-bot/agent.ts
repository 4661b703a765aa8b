import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentContext } from 'temporal-parley';

/** A rule-based agent that needs no model key. It echoes, and takes its time when told to: "wait 90" or "等 90". */
export const timer = {
  async run({ prompt, signal }: AgentContext): Promise<string> {
    const seconds = /^(?:wait|等)\s*(\d{1,3})$/im.exec(prompt)?.[1];
    if (seconds === undefined) return `You said: ${prompt}`;
    await sleep(Number(seconds) * 1000, undefined, { signal });
    return `I waited ${seconds} s.`;
  },
  // It has no effects, so a run that was lost with its worker may start again.
  retrySafe: true,
};
