// `npm run live`
import { createJiti } from 'jiti';
import { fail, prepare } from '../scripts/prepare.mjs';

prepare();
const { main } = await createJiti(import.meta.url).import('./main.ts');
await main().catch((error) => fail(`\nThe live run failed: ${error.message}`));
