import { LongText, Time } from '../../../src/sdk/react/ui/text';
import type { Step } from './timeline';

export function Steps({ steps }: { steps: Step[] }) {
  return (
    <ol class="timeline">
      {steps.map(({ at, text, remarks }) => (
        <li>
          <p>
            <span>{text}</span>
            {at && <Time at={at} exact />}
          </p>
          {Object.entries(remarks).map(
            ([label, remark]) =>
              remark && (
                <div class="remark">
                  <b>{label}</b> <LongText>{remark}</LongText>
                </div>
              ),
          )}
        </li>
      ))}
    </ol>
  );
}
