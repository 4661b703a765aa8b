import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Rest, restClient } from './rest';

const PARLEY = join(dirname(require.resolve('temporal-parley/package.json')), 'dist/cli/main.js');

export interface Desk {
  pid: number;
  api: Rest;
  /** Sends the signal, and waits until the process is gone. */
  end(signal: NodeJS.Signals): Promise<void>;
}

/** Runs `parley dev` on this example, on free ports and with all its data in `folder`. */
export async function startDesk(folder: string, onFrame: (line: string) => void): Promise<Desk> {
  const ports = ['--port', '0', '--temporal-port', '0', '--ui-port', '0'];
  const child = spawn(process.execPath, [PARLEY, 'dev', '--config', __dirname, '--data', folder, ...ports], {
    env: { LOG_LEVEL: 'error', ...process.env, SHOP_DB: join(folder, 'shop.db'), PARLEY_DATABASE_URL: '' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  process.on('exit', () => child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  const url = await new Promise<string>((resolve, reject) => {
    void exited.then(() => reject(new Error('parley dev did not start. Its reason is above.')));
    createInterface(child.stdout).on('line', (line) => {
      const [, url] = /API +(http\S+)/.exec(line) ?? [];
      if (url) resolve(url);
      if (line.startsWith('[terminal]')) onFrame(line);
    });
  });
  const end = async (signal: NodeJS.Signals): Promise<void> => {
    child.kill(signal);
    await exited;
  };
  return { pid: Number(child.pid), api: restClient(url), end };
}
