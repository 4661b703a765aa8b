import { defineConfig } from 'temporal-parley';
import { refund } from './refund';

export default defineConfig({ actions: [refund] });
