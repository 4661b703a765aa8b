// Somebody's own page with the cards in it, for the benchmark and the tests.
import { StrictMode, useEffect, useState } from 'react';
import { ParleyCard, ParleyProvider, useRequests } from '../../src/sdk/react';

function Chat({ sessionId }) {
  const [settled, setSettled] = useState([]);
  const { requests, waiting, ended, connected } = useRequests({
    sessionId,
    onSettled: ({ status }) => setSettled((old) => [...old, status]),
  });
  return (
    <main>
      <h1>Help</h1>
      <p id="state">{`${connected ? 'Online' : 'Offline'}: ${waiting.length} waiting, ${ended.length} ended`}</p>
      <p id="settled">{settled.join()}</p>
      {requests.map(({ id }) => (
        <ParleyCard key={id} id={id} />
      ))}
    </main>
  );
}

/** With `mint`, tokens come from the window's function of that name. */
export function Page({ url, token: first, mint, sessionId, cardId, labels }) {
  const [token, setToken] = useState(first);
  useEffect(() => void (globalThis.setToken = setToken), []);
  return (
    <StrictMode>
      <ParleyProvider url={url} token={mint && token !== null ? () => globalThis.mint() : token} labels={labels}>
        {cardId ? <ParleyCard id={cardId} /> : <Chat sessionId={sessionId} />}
      </ParleyProvider>
    </StrictMode>
  );
}
