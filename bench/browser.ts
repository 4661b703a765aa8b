import { chromium, type Browser } from 'playwright-core';
import which from 'which';

/** Undefined if this machine has none. */
export async function launchChromium(): Promise<Browser | undefined> {
  const names = [process.env.PARLEY_TEST_CHROMIUM ?? 'chromium-headless-shell', 'chromium'];
  const executablePath = names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  return executablePath ? chromium.launch({ executablePath, args: ['--disable-gpu'] }) : undefined;
}
