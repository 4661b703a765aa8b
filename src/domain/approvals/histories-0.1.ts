import type { CommandShapes } from '../shared/commands';
import { isRecord } from '../shared/json';
import type { Shape } from '../shared/shape';

/**
 * A 0.1.0 worker refuses a signal with a field that it does not know, and a replay must refuse it again. This gives
 * `commands` as they are, except that they refuse the `added` fields whenever `replays01` says so.
 */
export function withAddedFields<Commands extends CommandShapes>(
  commands: Commands,
  added: { [Name in keyof Commands]?: string[] },
  replays01: () => boolean,
): Commands {
  const guarded = Object.entries(commands).map(([name, shape]): [string, Shape<unknown>] => {
    const read: Shape<unknown>['read'] = (value, path, issues) => {
      const used = (added[name] ?? []).filter((field) => isRecord(value) && value[field] !== undefined);
      if (used.length > 0 && replays01())
        issues.push(...used.map((path) => ({ path, message: 'is not a known field' })));
      return shape.read(value, path, issues);
    };
    return [name, { ...shape, read }];
  });
  return Object.fromEntries(guarded) as Commands;
}
