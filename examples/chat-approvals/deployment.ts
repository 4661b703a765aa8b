import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const PARLEY = join(__dirname, '../../dist/cli/main.js');

type Role = 'api' | 'worker';

/** This example as one `parley api` and one `parley worker`, either of which can be killed. */
export class Deployment {
  private readonly running = new Map<Role, ChildProcess>();

  constructor(
    private readonly port: number,
    private readonly taskQueue: string,
    private readonly env: Record<string, string>,
  ) {
    process.once('exit', () => this.running.forEach((child) => child.kill('SIGKILL')));
  }

  async start(...roles: Role[]): Promise<void> {
    await Promise.all(roles.map((role) => this.spawn(role)));
  }

  async kill(...roles: Role[]): Promise<void> {
    for (const role of roles) {
      const child = this.running.get(role);
      this.running.delete(role);
      if (child?.kill('SIGKILL')) await once(child, 'exit');
    }
  }

  private spawn(role: Role): Promise<void> {
    const own = role === 'api' ? ['--port', String(this.port)] : ['--channel', 'shop'];
    const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL_|PARLEY_)/.test(name));
    const child = spawn(
      process.execPath,
      [PARLEY, role, '--config', __dirname, '--task-queue', this.taskQueue, ...own],
      {
        env: { ...Object.fromEntries(inherited), LOG_LEVEL: 'error', ...this.env },
        stdio: ['ignore', 'pipe', 'inherit'],
      },
    );
    this.running.set(role, child);
    return new Promise((resolve, reject) => {
      child.once('exit', () => reject(new Error(`parley ${role} did not start. Its reason is above.`)));
      createInterface(child.stdout).on('line', (line) => line.includes('is ready') && resolve());
    });
  }
}
