import { listQuery, queryFlag, type ListQuery } from '../journal/lists';
import { isRecord } from '../shared/json';
import { identifier, object, optional, type Shape } from '../shared/shape';
import { ACTION_STATUSES, type ActionStatus } from './resource';

/** The query of `GET /v1/actions`. */
export interface ActionListQuery extends ListQuery<ActionStatus> {
  /** The `ref` of a pending attempt. It needs no journal, and combines only with a status, session, customer or code. */
  ref?: string;
  /** Only those on which a grant that is still in force was given. It needs a `session_id`, and combines as `ref` does. */
  remembered?: boolean;
}

const usual = listQuery(ACTION_STATUSES);
const own = object({ ref: optional(identifier), remembered: optional(queryFlag) });

export const actionListQuery: Shape<ActionListQuery> = {
  read(value, path, issues) {
    if (!isRecord(value)) return usual.read(value, path, issues);
    const { ref, remembered, ...rest } = value;
    return { ...usual.read(rest, path, issues), ...own.read({ ref, remembered }, path, issues) };
  },
  schema() {
    const [whole, more] = [usual.schema(), own.schema()];
    return { ...whole, properties: { ...(whole.properties as object), ...(more.properties as object) } };
  },
};
