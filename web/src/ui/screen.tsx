import type { ComponentChildren } from 'preact';
import { credential } from '../api/client';

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** A command to paste, for this very API. It never shows the key. */
export function Curl({ path, body }: { path: string; body: object }) {
  const lines = [
    `curl '${new URL(`v1/${path}`, location.href).href}'`,
    ...(credential.value.secret ? ['-H "authorization: Bearer $PARLEY_KEY"'] : []),
    "-H 'content-type: application/json'",
    `-d '${JSON.stringify(body)}'`,
  ];
  return <pre>{lines.join(' \\\n  ')}</pre>;
}

export function Loading() {
  return <p class="quiet centred">Loading…</p>;
}

/** A titled part of a page. */
export function Panel({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="panel" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Labelled values. One with nothing to show is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          !!value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
