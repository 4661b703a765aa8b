import type { RefObject } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Member } from '../api/types';
import { complete, completionAt } from './mentions';

interface MentionBoxProps {
  box: RefObject<HTMLTextAreaElement | null>;
  members: Member[];
  text: string;
  placeholder: string;
  onInput: (text: string) => void;
  onEnter: () => void;
}

/** Safari ends a composition before it reports the Enter that ended it, and marks that key only by this code. */
const COMPOSING = 229;

/** A text box that completes `@handle`. */
export function MentionBox({ box, members, text, placeholder, onInput, onEnter }: MentionBoxProps) {
  const id = useId();
  /** Undefined while no list is wanted. */
  const [caret, setCaret] = useState<number>();
  const [moves, setMoves] = useState(0);
  const nextCaret = useRef<number>(undefined);
  const completion = caret === undefined ? undefined : completionAt(text, caret, members);
  const candidates = completion?.candidates ?? [];
  const active = candidates.at(moves % candidates.length);
  const activeId = active && `${id}-${candidates.indexOf(active)}`;

  useLayoutEffect(() => {
    if (nextCaret.current !== undefined) box.current?.setSelectionRange(nextCaret.current, nextCaret.current);
    nextCaret.current = undefined;
    if (activeId) document.getElementById(activeId)?.scrollIntoView({ block: 'nearest' });
  });

  function choose(handle: string): void {
    if (!completion) return;
    const completed = complete(text, completion, handle);
    nextCaret.current = completed.caret;
    setCaret(undefined);
    onInput(completed.text);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key, shiftKey } = event;
    if (event.isComposing || event.keyCode === COMPOSING || shiftKey) return;
    if (active && (key === 'Enter' || key === 'Tab')) choose(active.handle);
    else if (active && key === 'ArrowDown') setMoves(moves + 1);
    else if (active && key === 'ArrowUp') setMoves(moves - 1);
    // A phone's keyboard has no other way to start a new line.
    else if (key === 'Enter' && !matchMedia('(pointer: coarse)').matches) onEnter();
    else return setCaret(undefined);
    event.preventDefault();
  }

  return (
    <div class="mention-box">
      {active && (
        <ul id={id} role="listbox" aria-label="Members" onMouseDown={(event) => event.preventDefault()}>
          {candidates.map((each, index) => (
            <li id={`${id}-${index}`} role="option" aria-selected={each === active} onClick={() => choose(each.handle)}>
              <b>
                @<bdi>{each.handle}</bdi>
              </b>{' '}
              <bdi class="quiet">{each.role || each.display_name}</bdi>
            </li>
          ))}
        </ul>
      )}
      <textarea
        ref={box}
        dir="auto"
        rows={1}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={active && id}
        aria-activedescendant={activeId}
        value={text}
        {...{ placeholder, onKeyDown }}
        onInput={({ currentTarget }) => {
          setCaret(currentTarget.selectionStart);
          setMoves(0);
          onInput(currentTarget.value);
        }}
        onClick={() => setCaret(undefined)}
        onBlur={() => setCaret(undefined)}
      />
    </div>
  );
}
