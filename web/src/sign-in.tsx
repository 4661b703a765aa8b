import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, Form, Note } from '../../src/sdk/react/ui/controls';
import { signIn } from './api/client';
import { parseCredential } from './shared/pasted';
import logo from './ui/logo.svg';

/** The sign-in form. It stays mounted while a credential is being checked, so that its box keeps the focus. */
export function SignIn({ reason, checking }: { reason?: string; checking: boolean }) {
  const [typed, setTyped] = useState('');
  const [blank, setBlank] = useState(false);
  const box = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (checking) return;
    box.current?.focus();
    box.current?.select();
  }, [checking, reason]);

  function submit(): void {
    const { secret, fragment } = parseCredential(typed);
    setBlank(secret === '');
    if (secret === '') return;
    if (fragment) location.hash = fragment;
    signIn(secret);
  }

  const fault = blank ? 'Paste a key, a token or the whole link.' : reason;
  return (
    <main class="gate">
      <Form className="card" onSubmit={submit}>
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to Parley</h1>
        <p class="quiet">Paste the link that you were sent, or enter a key. It is kept in this tab only.</p>
        <div class="field">
          <label for="secret">Key, token or link</label>
          <input
            id="secret"
            ref={box}
            type="password"
            autocomplete="off"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </div>
        <Button primary busy={checking}>
          Sign in
        </Button>
        {fault && <Note tone="bad">{fault}</Note>}
      </Form>
    </main>
  );
}
