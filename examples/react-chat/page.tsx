import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, isToolUIPart, type UIMessage } from 'ai';
import { Fragment, useEffect, useRef, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { ParleyCard, ParleyProvider, useRequests } from 'temporal-parley/react';
import 'temporal-parley/react/styles.css';

declare const PARLEY_URL: string;

const sessionId = (localStorage.chat ??= crypto.randomUUID()) as string;
const api = `/api/chats/${sessionId}`;
const transport = new DefaultChatTransport({
  api,
  prepareSendMessagesRequest: ({ messages }) => ({ body: messages.at(-1) ?? {} }),
});

async function call(path: string, method = 'GET'): Promise<Response> {
  const response = await fetch(path, { method });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response;
}
const savedMessages = async (): Promise<UIMessage[]> => (await call(api)).json();
const token = async (): Promise<string> => (await call(`${api}/token`, 'POST')).text();

const textOf = ({ parts }: UIMessage): string => parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

/** The ids of the questions and actions whose outcomes the agent's replies go by. */
function knownTo(messages: UIMessage[]): (string | undefined)[] {
  const results = messages.flatMap(({ parts }) => parts.filter(isToolUIPart)).map(({ output }) => output ?? {});
  return (results as { id?: string; status?: string }[])
    .filter(({ status }) => status !== 'pending')
    .map(({ id }) => id);
}

function Chat({ saved }: { saved: UIMessage[] }) {
  const { messages, setMessages, sendMessage, status, error } = useChat({ id: sessionId, messages: saved, transport });
  const { requests, ended } = useRequests({ sessionId });
  const [draft, setDraft] = useState(saved.length > 0 ? '' : 'My teapot arrived broken. I would like a refund.');
  const isRunning = status === 'submitted' || status === 'streaming';

  // The server runs the turn again by itself, so the page only reads the chat until the reply has caught up.
  const isBehind = !isRunning && ended.some(({ id }) => !knownTo(messages).includes(id));
  useEffect(() => {
    if (!isBehind) return undefined;
    let isWanted = true;
    const read = () => savedMessages().then((latest) => isWanted && setMessages(latest), console.warn);
    const timer = setInterval(read, 500);
    return () => {
      isWanted = false;
      clearInterval(timer);
    };
  }, [isBehind, setMessages]);

  const end = useRef<HTMLFormElement>(null);
  useEffect(() => void end.current?.scrollIntoView(), [messages.length, requests.length]);

  return (
    <>
      <div className="log" role="log" aria-label="Conversation">
        {messages.map((message) => (
          <Fragment key={message.id}>
            {textOf(message) && <p className={message.role}>{textOf(message)}</p>}
            {requests.map(({ id, turn_id }) => turn_id === message.id && <ParleyCard key={id} id={id} />)}
          </Fragment>
        ))}
        {(isRunning || isBehind) && <p className="note">The assistant is writing…</p>}
        {error && <p className="note">The assistant could not be reached. Please send that again.</p>}
      </div>
      <form
        ref={end}
        onSubmit={(event) => {
          event.preventDefault();
          void sendMessage({ text: draft });
          setDraft('');
        }}
      >
        <input
          aria-label="Message"
          placeholder="Write to the shop"
          value={draft}
          onChange={({ target }) => setDraft(target.value)}
        />
        <button disabled={isRunning || draft.trim() === ''}>Send</button>
      </form>
    </>
  );
}

createRoot(document.querySelector('main')!).render(
  <ParleyProvider url={PARLEY_URL} token={token}>
    <Chat saved={await savedMessages()} />
  </ParleyProvider>,
);
