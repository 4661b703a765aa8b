// `npm run demo:wecom [-- --real-time]`: the bot against a loopback server, with no WeCom account.
import { fail, prepare } from '../../scripts/prepare.mjs';

prepare();
const { createJiti } = await import('jiti');
const { rehearse } = await createJiti(import.meta.url).import('./rehearsal.ts');
await rehearse(process.argv.includes('--real-time')).catch((error) => fail(`\nThe rehearsal failed: ${error.message}`));
