import { useState } from 'preact/hooks';
import { signIn } from './api/http';
import { Button, Form, Note } from './ui/controls';
import logo from './ui/logo.svg';

export function SignIn({ reason }: { reason?: string }) {
  const [secret, setSecret] = useState('');
  return (
    <main class="gate">
      <Form class="card" onSubmit={() => signIn(secret.trim())}>
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to Parley</h1>
        <p class="quiet">Open the link that you were sent, or enter a key. It is kept in this tab only.</p>
        {reason && <Note tone="bad">{reason}</Note>}
        <label class="field">
          <span>Key or token</span>
          <input
            type="password"
            required
            autocomplete="off"
            value={secret}
            onInput={(event) => setSecret(event.currentTarget.value)}
          />
        </label>
        <Button primary>Sign in</Button>
      </Form>
    </main>
  );
}
