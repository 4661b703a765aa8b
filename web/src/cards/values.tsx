import type { Json, JsonObject } from '../api/types';
import { LongText } from '../ui/text';

const textOf = (value: Json | undefined): string =>
  value === undefined ? 'not set' : typeof value === 'string' && value !== '' ? value : JSON.stringify(value);

const valueOf = (values: JsonObject, key: string): Json | undefined =>
  Object.hasOwn(values, key) ? values[key] : undefined;

export function changedKeys(before: JsonObject, after: JsonObject): string[] {
  const differs = (key: string): boolean =>
    JSON.stringify(valueOf(before, key)) !== JSON.stringify(valueOf(after, key));
  return Object.keys({ ...before, ...after }).filter(differs);
}

interface ValuesProps {
  values: JsonObject;
  /** The values as first proposed. Each that has changed is shown beside the new one. */
  before?: JsonObject;
  onlyChanged?: boolean;
}

/** Arguments or metadata, one to a line. */
export function Values({ values, before = values, onlyChanged }: ValuesProps) {
  const changed = changedKeys(before, values);
  const keys = onlyChanged ? changed : Object.keys({ ...before, ...values });
  if (keys.length === 0) return <span class="quiet">None</span>;
  return (
    <dl class="values">
      {keys.map((key) => (
        <div key={key}>
          <dt>
            <bdi>{key}</bdi>
          </dt>
          <dd>
            {changed.includes(key) ? (
              <>
                <span class="unseen">changed from </span>
                <del>
                  <bdi>{textOf(valueOf(before, key))}</bdi>
                </del>
                <span aria-hidden="true"> → </span>
                <span class="unseen"> to </span>
                <mark>
                  <bdi>{textOf(valueOf(values, key))}</bdi>
                </mark>
              </>
            ) : (
              <LongText>{textOf(valueOf(values, key))}</LongText>
            )}
          </dd>
        </div>
      ))}
    </dl>
  );
}
