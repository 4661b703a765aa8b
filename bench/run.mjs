// `npm run bench`
import { prepare } from '../scripts/prepare.mjs';

prepare();
const { createJiti } = await import('jiti');
const { main } = await createJiti(import.meta.url).import('./main.ts');
process.exit(await main(process.argv));
