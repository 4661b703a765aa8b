import { unmasked } from '../../../domain/actions/shown';
import type { Json, JsonObject } from '../../../domain/shared/json';
import { useLabels } from '../live/context';
import { LongText } from '../ui/text';

const valueOf = (values: JsonObject, key: string): Json | undefined =>
  Object.hasOwn(values, key) ? values[key] : undefined;

export function changedKeys(before: JsonObject, after: JsonObject): string[] {
  const differs = (key: string): boolean =>
    JSON.stringify(valueOf(before, key)) !== JSON.stringify(valueOf(after, key));
  return Object.keys({ ...before, ...after }).filter(differs);
}

interface ValuesProps {
  values: JsonObject;
  /** The values as first proposed. With them, only what has changed is shown. */
  before?: JsonObject;
}

/** Arguments or metadata, one to a line. */
export function Values({ values, before }: ValuesProps) {
  const labels = useLabels();
  const textOf = (value: Json | undefined): string =>
    value === undefined ? labels.notSet : typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
  const keys = before ? changedKeys(before, values) : Object.keys(values);
  if (keys.length === 0) return <span className="parley-quiet">{labels.none}</span>;
  return (
    <dl className="parley-values">
      {keys.map((key) => (
        <div key={key}>
          <dt>
            <bdi>{unmasked(key)}</bdi>
          </dt>
          <dd>
            {before ? (
              <>
                <span className="parley-unseen">{labels.changedFrom} </span>
                <del>
                  <bdi>{unmasked(textOf(valueOf(before, key)))}</bdi>
                </del>
                <span aria-hidden="true"> → </span>
                <span className="parley-unseen"> {labels.changedTo} </span>
                <mark>
                  <bdi>{unmasked(textOf(valueOf(values, key)))}</bdi>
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
