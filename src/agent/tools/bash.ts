import { z } from 'zod';
import { defineTool } from './tool';

/** Enough for a build or a test run, within a run's own default of ten minutes. */
const DEFAULT_TIMEOUT_S = 120;
const MAX_TIMEOUT_S = 600;

export const bash = defineTool({
  description: 'Runs a shell command in the working directory and gives its output. Each call is a new shell.',
  input: z.object({
    command: z.string().min(1),
    timeout_s: z.number().positive().max(MAX_TIMEOUT_S).nullish().describe(`Default ${DEFAULT_TIMEOUT_S}`),
  }),
  async run({ command, timeout_s }, { shell }) {
    const timeoutS = timeout_s ?? DEFAULT_TIMEOUT_S;
    const { status, timedOut, stdout, stderr } = await shell.run(command, timeoutS);
    const output = [stdout, stderr].filter(Boolean).join('\n');
    if (timedOut) throw new Error(`The command timed out after ${timeoutS} s and was killed.\n${output}`);
    if (status !== 0) throw new Error(`The command ended with status ${status}.\n${output}`);
    return output;
  },
});
