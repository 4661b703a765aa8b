import { useState } from 'preact/hooks';
import { bestPatterns } from '../../../src/domain/actions/patterns';
import type { Pause } from '../../../src/domain/actions/pauses';
import { pathOf } from '../../../src/sdk/react/live/connection';
import { useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useCommand } from '../../../src/sdk/react/live/use-command';
import { useQuery, type Query } from '../../../src/sdk/react/live/use-query';
import { Button, CommandStatus, Dialog, Form, Note } from '../../../src/sdk/react/ui/controls';
import { Choice, Field } from '../../../src/sdk/react/ui/fields';
import { useFocusKeeper } from '../../../src/sdk/react/ui/steady';
import { listOf, LongText, Time } from '../../../src/sdk/react/ui/text';
import { parley } from '../api/client';
import { AskFirst } from '../ui/dialog';
import { Loading, Panel } from '../ui/screen';

/** Pauses, limits and grants are not in the feed. */
export const CHECK_MS = 10_000;

export interface LivePauses extends Query<Pause[]> {
  reload: () => void;
}

export function usePauses(isOperator: boolean, onScreen: boolean): LivePauses {
  const [reloads, setReloads] = useState(0);
  const read = async (signal: AbortSignal): Promise<Pause[]> =>
    isOperator ? (await parley.pauses.list({ signal })).items : [];
  const query = useQuery(read, [isOperator, onScreen, reloads], isOperator ? CHECK_MS : undefined);
  return { ...query, reload: () => setReloads((count) => count + 1) };
}

const coveredBy = (codes: string[]): string => (codes.includes('*') ? 'every action' : listOf([...new Set(codes)]));

export function PauseBanner({ pauses }: { pauses: Pause[] }) {
  const [first, second] = pauses;
  if (!first) return null;
  return (
    <a class="paused" href="#controls">
      <span class="one-line">
        <b>Paused: {coveredBy(pauses.flatMap(({ codes }) => codes))}</b> ·{' '}
        <bdi>{second ? `${pauses.length} pauses hold` : first.reason}</bdi>
      </span>
    </a>
  );
}

function PauseForm({ onClose, onPaused }: { onClose: () => void; onPaused: () => void }) {
  const { name } = useSession();
  const [all, setAll] = useState(true);
  const [typedCodes, setCodes] = useState('');
  const [reason, setReason] = useState('');
  const [tried, setTried] = useState(false);
  const { progress, busy, send } = useCommand('pause', (_pause, applied) => {
    onPaused();
    if (applied) onClose();
  });
  const known = useQuery((signal) => parley.actions.types({}, { signal }), []).data?.items.map(({ code }) => code);
  const codes = typedCodes.split(/[\s,;]+/).filter(Boolean);
  // A guarded tool has a code that no list gives, so one that is unknown can only be questioned.
  const unknown = known ? codes.filter((code) => !known.some((each) => bestPatterns([code], each).length > 0)) : [];
  const codesFault = !all && codes.length === 0 ? 'Name at least one action.' : undefined;
  const reasonFault = reason.trim() === '' ? 'Say why, for whoever finds it paused.' : undefined;
  function submit(): void {
    setTried(true);
    if (!codesFault && !reasonFault) send('/v1/pauses', { codes: all ? undefined : codes, reason, by: name });
  }
  const choice = { group: 'covered', readOnly: busy };
  return (
    <Form onSubmit={submit}>
      <p>No new attempt begins until somebody resumes. People can still decide, and what they approve is held.</p>
      <fieldset aria-label="What to pause">
        <Choice {...choice} label="Every action" checked={all} onChange={() => setAll(true)} />
        <Choice {...choice} label="Only some" checked={!all} onChange={() => setAll(false)} />
      </fieldset>
      {!all && (
        <Field
          label="Codes"
          type="text"
          value={typedCodes}
          hint={
            unknown.length > 0
              ? `No configured action matches ${listOf(unknown, 'or')}. Check the spelling, unless it is a guarded tool.`
              : `Such as ${[...(known?.slice(0, 2) ?? []), 'bank.*'].join(', ')}`
          }
          fault={tried ? codesFault : undefined}
          onInput={setCodes}
        />
      )}
      <Field label="Reason" value={reason} fault={tried ? reasonFault : undefined} onInput={setReason} />
      <CommandStatus progress={progress} />
      <div class="buttons end">
        <Button onClick={onClose}>Back</Button>
        <Button primary busy={busy}>
          {busy ? 'Pausing…' : 'Pause now'}
        </Button>
      </div>
    </Form>
  );
}

function PauseRow({ pause: { id, codes, reason, by, created_at }, onEnded }: { pause: Pause; onEnded: () => void }) {
  const { progress, busy, send } = useCommand(`resume:${id}`, onEnded);
  return (
    <li>
      <div>
        <p>
          <b>Paused: {coveredBy(codes)}</b>
        </p>
        {reason && <LongText>{reason}</LongText>}
        <p class="quiet">
          Since <Time at={created_at} />
          {by && `, by ${listOf([by])}`}
        </p>
        <CommandStatus progress={progress} />
      </div>
      <AskFirst
        label="Resume"
        question={`Resume ${coveredBy(codes)}?`}
        yes="Yes, resume"
        busy={busy || progress.is === 'applied'}
        onYes={() => send(pathOf('pauses', id), undefined, 'DELETE')}
      >
        <p>What was approved meanwhile is carried out now, unless another pause covers it.</p>
      </AskFirst>
    </li>
  );
}

export function Pauses({ data, problem, reload }: LivePauses) {
  const [pausing, setPausing] = useState(false);
  const element = useFocusKeeper<HTMLDivElement>();
  const close = (): void => setPausing(false);
  return (
    <Panel title="Pauses">
      <div class="stack" tabIndex={-1} ref={element}>
        {problem ? <Note tone="bad">{inPlainWords(problem)}</Note> : !data && <Loading />}
        <ul class="rows">
          {data?.map((pause) => (
            <PauseRow key={pause.id} pause={pause} onEnded={reload} />
          ))}
          <li key="new">
            <p class="quiet">
              {data?.length === 0 && !problem && 'Nothing is paused. '}A pause holds approved actions until it ends.
            </p>
            <Button onClick={() => setPausing(true)}>Pause…</Button>
          </li>
        </ul>
      </div>
      {pausing && (
        <Dialog title="Pause actions" onClose={close}>
          <PauseForm onClose={close} onPaused={reload} />
        </Dialog>
      )}
    </Panel>
  );
}
