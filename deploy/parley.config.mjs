// The configuration in the image. Add your actions, agents and channels here.
import { defineConfig } from 'temporal-parley';

export default defineConfig({
  auth: { keys: [{ key: process.env.PARLEY_SERVICE_KEY, role: 'service' }] },
});
