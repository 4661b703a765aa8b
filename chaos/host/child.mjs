// A sub-agent's process. It notes in the log of calls that it ran, and answers a second later.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

createInterface({ input: process.stdin }).once('line', (line) => {
  const { id, params } = JSON.parse(line);
  appendFileSync(process.argv[2], `${JSON.stringify({ kind: 'agent', subject: params.prompt, text: '' })}\n`);
  setTimeout(() => console.log(JSON.stringify({ jsonrpc: '2.0', id, result: { text: `Did ${params.prompt}` } })), 1000);
});
