import { condition, defineSignal, defineUpdate, proxyActivities, setHandler } from '@temporalio/workflow';

/* The least that could serve: no validation, dedupe, verdicts, lists, access or HTTP. */

const { preview, execute } = proxyActivities<{ preview(): Promise<string>; execute(): Promise<string> }>({
  startToCloseTimeout: '30s',
});

export async function bareWait(): Promise<string | undefined> {
  let answer: string | undefined;
  setHandler(defineSignal<[string]>('answer'), (text) => void (answer = text));
  await condition(() => answer !== undefined, '2 hours');
  return answer;
}

/** Its caller gets the prompt by update-with-start, which is one call and costs no extra workflow task. */
export async function bareAction(): Promise<string> {
  let confirmed = false;
  const prompt = preview();
  setHandler(defineUpdate<string>('prompt'), () => prompt);
  setHandler(defineSignal('confirm'), () => void (confirmed = true));
  await prompt;
  await condition(() => confirmed);
  return execute();
}

export function bareWrite(): Promise<string> {
  return execute();
}
