import { randomInt } from 'node:crypto';
import { checkPorts, type PortRequest } from '../../src/cli/ports';

/** Ports below those that the kernel hands out, so that nothing takes one while its server is down. */
export async function steadyPorts<K extends string>(...names: K[]): Promise<Record<K, number>> {
  for (let triesLeft = 10; ; triesLeft--) {
    const requests = names.map((name) => [name, { port: randomInt(10_000, 32_000), flag: 'another run' }]);
    try {
      return await checkPorts(Object.fromEntries(requests) as Record<K, PortRequest>);
    } catch (error) {
      if (triesLeft === 0) throw error;
    }
  }
}

export async function steadyPort(): Promise<number> {
  return (await steadyPorts('only')).only;
}
