// Runs a framework's agent on a scripted model, in several conversations at once. It prints what happens as JSON lines.
import { Parley } from 'temporal-parley/http';

const { framework, url, conversations, withControl } = JSON.parse(process.argv[2]);
const { runAgent, pauseForApproval } = await import(`./${framework}.mjs`);
const parley = new Parley({ url });
const print = (line) => console.log(JSON.stringify(line));

async function converse({ sessionId, calls, resume, hangAtTheEnd }) {
  const onPending = ({ id, status }) => print({ sessionId, event: status, id });
  async function next(results) {
    if (results.length < calls.length) return calls[results.length];
    print({ sessionId, event: 'results', results });
    // The model is still writing its last words when the test kills the process.
    if (hangAtTheEnd) await new Promise((resolve) => setTimeout(resolve, 120_000));
    return undefined;
  }
  await runAgent({ parley, options: { sessionId, turnId: 'm1', customer: { id: 'cus_1' }, onPending }, next, resume });
}

/** How often one approval pays when it is resumed twice, as by a double click or a retried request. */
async function control(resumeTwice) {
  let paid = 0;
  const resume = await pauseForApproval({
    refund: async () => ({ paid: ++paid }),
    next: (results) => (results.length === 0 ? { name: 'refund', args: {} } : undefined),
  });
  const beforeApproval = paid;
  await resumeTwice(resume);
  return { beforeApproval, paid };
}

await Promise.all(conversations.map(converse));
if (withControl) {
  const inSequence = await control((resume) => resume().then(resume));
  const atOnce = await control((resume) => Promise.all([resume(), resume()]));
  print({ event: 'control', inSequence, atOnce });
}
