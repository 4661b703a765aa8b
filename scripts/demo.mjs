// `npm run demo`
import { importExample } from './example.mjs';
import { fail } from './prepare.mjs';

const { demo } = await importExample('demo.ts');
await demo().catch((error) => fail(`\nThe demo failed: ${error.message}`));
