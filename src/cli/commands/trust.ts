import { trustDirectory } from '../../agent/trust';

export async function trust(folder: string): Promise<void> {
  console.log(`Trusted ${await trustDirectory(folder)}. Sub-agents that work under it now load .parley/hooks.json.`);
}
