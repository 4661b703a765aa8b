import { readFile, realpath } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { causeOf } from '../domain/shared/failures';
import { oneLine } from '../domain/shared/text';
import { DAY_S } from '../domain/shared/time';
import { HOOKS_FILE, ifMissing, parleyHome, PROJECT_FOLDER } from './paths';
import { isTrusted } from './trust';
import { warn } from './warn';

const EVENTS = ['PreToolUse', 'PostToolUse', 'Stop'] as const;
export type HookEvent = (typeof EVENTS)[number];

/** Other tools' events, which a shared file may hold. Any other name may be a mistyped hook that was meant to block. */
const FOREIGN_EVENTS =
  `ConfigChange CwdChanged Elicitation ElicitationResult FileChanged InstructionsLoaded Notification
  PermissionDenied PermissionRequest PostCompact PostToolBatch PostToolUseFailure PreCompact SessionEnd SessionStart Setup
  StopFailure SubagentStart SubagentStop TaskCompleted TaskCreated TeammateIdle UserPromptExpansion UserPromptSubmit
  WorktreeCreate WorktreeRemove`.split(/\s+/);

export interface Hook {
  event: HookEvent;
  /** Matches the whole name of a tool. */
  matcher: RegExp;
  command: string;
  timeoutS: number;
}

const commandSchema = z.object({
  type: z.literal('command').optional(),
  command: z.string().min(1),
  timeout: z.number().positive().max(DAY_S).default(60),
});
const groupsSchema = z.array(z.object({ matcher: z.string().optional(), hooks: z.array(commandSchema) }));
const fileSchema = z.object({ hooks: z.record(z.string(), z.unknown()) });

class UnknownEventError extends Error {}

function checked<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new Error(`${where}${oneLine(z.prettifyError(parsed.error), 500)}`);
  return parsed.data;
}

function parse(text: string, file: string): Hook[] {
  return Object.entries(checked(fileSchema, JSON.parse(text.trim()), '').hooks).flatMap(([name, groups]) => {
    const event = EVENTS.find((known) => known === name);
    if (!event) {
      const events = `The events are ${EVENTS.join(', ')}.`;
      const holdsHooks = !Array.isArray(groups) || groups.length > 0;
      if (holdsHooks && !FOREIGN_EVENTS.includes(name))
        throw new UnknownEventError(`"${oneLine(name)}" is no event. ${events}`);
      warn(`The ${oneLine(name)} hooks in ${file} never run. ${events}`);
      return [];
    }
    return checked(groupsSchema, groups, `${event}: `).flatMap((group) => {
      // No tool's name holds a space or a comma, so `bash, write` and `bash | write` can only be lists.
      const given = group.matcher?.trim() ?? '';
      const pattern = /^[\w\s,|-]+$/.test(given) ? given.replace(/[\s,|]+/g, '|') : given;
      const matcher = new RegExp(!pattern || pattern === '*' ? '' : `^(?:${pattern})$`, 'i');
      return group.hooks.map(({ command, timeout }) => ({ event, matcher, command, timeoutS: timeout }));
    });
  });
}

/** A key that is, or was meant to be, `PreToolUse`. */
const GUARD_KEY = /(?<![a-z])(pre|before)[\w -]{0,30}["']?\s*:/i;

/** The user's hooks, then the project's. A broken file only warns, unless it may hold a hook that would block a call. */
export async function loadHooks(root: string): Promise<Hook[]> {
  const own = path.join(parleyHome(), HOOKS_FILE);
  const seen = new Set<string>();
  const hooks: Hook[] = [];
  for (const file of [own, path.join(root, PROJECT_FOLDER, HOOKS_FILE)]) {
    let text: string | undefined;
    try {
      const real = await realpath(file).catch(ifMissing);
      if (!real || seen.has(real)) continue;
      seen.add(real);
      if (file === own || (await isTrusted(root))) hooks.push(...parse((text = await readFile(real, 'utf8')), file));
      else warn(`The hooks in ${file} are off, since the directory is not trusted. To run them: parley trust ${root}`);
    } catch (error) {
      if (text !== undefined && !GUARD_KEY.test(text) && !(error instanceof UnknownEventError)) {
        warn(`The hooks in ${file} are off, since it is malformed: ${causeOf(error)}`);
        continue;
      }
      const message = `${file} is malformed or unreadable, so the agent did not run. Mend or remove it: ${causeOf(error)}`;
      throw new Error(message, { cause: error });
    }
  }
  return hooks;
}
