import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, Form, Note } from '../../src/sdk/react/ui/controls';
import { useStore } from '../../src/sdk/react/live/store';
import { credential, SIGN_IN_URL, signIn } from './api/client';
import { parseCredential } from './shared/pasted';
import { route } from './shared/route';
import logo from './ui/logo.svg';

/** The sign-in form. It stays mounted while a credential is being checked, so that its box keeps the focus. */
export function SignIn({ reason, checking }: { reason?: string; checking: boolean }) {
  const [typed, setTyped] = useState('');
  const [blank, setBlank] = useState(false);
  const [pasting, setPasting] = useState(!SIGN_IN_URL);
  // The link to the provider names the page that is open.
  useStore(route);
  const box = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (checking) return;
    box.current?.focus();
    box.current?.select();
  }, [checking, reason, pasting]);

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
        {SIGN_IN_URL && (
          <>
            <p class="quiet">Use your company’s login.</p>
            <a
              class={pasting ? 'button' : 'button primary'}
              href={`${SIGN_IN_URL}?return_to=${encodeURIComponent(location.hash)}`}
            >
              Sign in
            </a>
          </>
        )}
        {pasting ? (
          <>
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
              {SIGN_IN_URL ? 'Continue' : 'Sign in'}
            </Button>
          </>
        ) : (
          <button type="button" class="link" onClick={() => setPasting(true)}>
            Use a key or a link
          </button>
        )}
        {fault && <Note tone={credential.value.ended && !credential.value.secret ? 'plain' : 'bad'}>{fault}</Note>}
      </Form>
    </main>
  );
}
