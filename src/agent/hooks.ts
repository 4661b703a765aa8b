import { causeOf } from '../domain/shared/failures';
import { oneLine } from '../domain/shared/text';
import type { Hook, HookEvent } from './hooks-file';
import type { Workspace } from './tools';
import { warn } from './warn';

const BLOCKING_EXIT = 2;

interface ToolUse {
  tool_name: string;
  tool_input: unknown;
  tool_response?: string;
}

export interface HookVerdict {
  /** The reason, if a hook blocked. */
  blocked?: string;
  /** What the hooks have to say to the model. */
  notes: string[];
}

/** Hooks that were written for other tools deny by printing JSON and exiting with 0. There is nobody here to `ask`. */
const DENIAL = /"(decision|permission(Decision)?)"\s*:\s*"(block|deny|ask)"|"continue"\s*:\s*false/i;

export class Hooks {
  constructor(
    private readonly hooks: Hook[],
    private readonly workspace: Workspace,
  ) {}

  /** Runs the event's hooks in order, up to the first that blocks. After a tool has run there is nothing to block. */
  async fire(event: HookEvent, use?: ToolUse): Promise<HookVerdict> {
    const input = JSON.stringify({ event_type: event, project_dir: this.workspace.root, ...use });
    const notes: string[] = [];
    for (const hook of this.hooks) {
      if (hook.event !== event || (use && !hook.matcher.test(use.tool_name))) continue;
      const { blocks, text } = await this.run(hook, `${input}\n`);
      if (blocks && event !== 'PostToolUse') return { blocked: text || `The ${event} hook gave no reason.`, notes };
      if (text) notes.push(text);
    }
    return { notes };
  }

  private async run({ event, command, timeoutS }: Hook, input: string): Promise<{ blocks: boolean; text: string }> {
    let fault: string;
    try {
      const { status, timedOut, stdout, stderr } = await this.workspace.shell.run(command, timeoutS, input);
      if (status === 0) return { blocks: event === 'PreToolUse' && DENIAL.test(stdout), text: stdout.trim() };
      if (status === BLOCKING_EXIT) return { blocks: true, text: stderr.trim() };
      fault = timedOut ? `timed out after ${timeoutS} s` : `ended with ${status}: ${oneLine(stderr, 500)}`;
    } catch (error) {
      fault = `could not start: ${causeOf(error)}`;
    }
    // An interpreter whose script is missing or broken exits with 1, so no other exit is taken for consent.
    const blocks = event === 'PreToolUse';
    // The command is not quoted: it may hold a token, and stderr reaches a history.
    warn(`A ${event} hook ${fault}. ${blocks ? 'The call is blocked.' : 'The run goes on as if it had allowed.'}`);
    return { blocks, text: blocks ? 'The hook that checks it timed out or could not run.' : '' };
  }
}
