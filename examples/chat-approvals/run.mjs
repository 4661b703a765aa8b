// `npm run demo:chat`: a refund through Telegram, Slack and e-mail, on loopback stand-ins with no accounts.
import { fail, prepare } from '../../scripts/prepare.mjs';

prepare();
const { createJiti } = await import('jiti');
const { demoOnOwnServer } = await createJiti(import.meta.url).import('./demo.ts');
await demoOnOwnServer().catch((error) => fail(`\nThe demo failed: ${error.message}`));
