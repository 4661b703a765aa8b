import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { DataHarm } from '../schedule';

/** What Parley wrote to its database between these two times is gone. */
export interface Loss {
  from: number;
  to: number;
}

/** A database's setting holds only for new connections. */
const DISCONNECT = "select pg_terminate_backend(pid) from pg_stat_activity where datname = 'parley'";
const readOnly = (isOn: boolean): string => `alter database parley set default_transaction_read_only = ${isOn}`;

/** Parley's database. It shares a server with the host's, and can be harmed alone. */
export class Database {
  readonly url: string;
  readonly losses: Loss[] = [];

  constructor(
    /** The folder of PostgreSQL's programs. */
    private readonly bin: string,
    private readonly hostsUrl: string,
    private readonly folder: string,
  ) {
    this.url = new URL('parley', hostsUrl).href;
  }

  create(): Promise<unknown> {
    return this.sql('create database parley');
  }

  /** Resolves when the harm is over. */
  async suffer(harm: DataHarm, forMs: number): Promise<void> {
    if (harm === 'restore') return this.restore(forMs);
    await this.sql(readOnly(true), DISCONNECT);
    await pause(forMs);
    await this.sql(readOnly(false), DISCONNECT);
  }

  private async restore(afterMs: number): Promise<void> {
    const [from, dump] = [Date.now(), join(this.folder, 'parley.dump')];
    await this.run('pg_dump', this.url, '--format=custom', '--file', dump);
    await this.sql('create database older');
    await Promise.all([this.run('pg_restore', new URL('older', this.url).href, dump), pause(afterMs)]);
    await this.sql(
      'alter database parley allow_connections false',
      'drop database parley with (force)',
      'alter database older rename to parley',
    );
    this.losses.push({ from, to: Date.now() });
  }

  private sql(...statements: string[]): Promise<unknown> {
    const commands = statements.flatMap((statement) => ['--command', statement]);
    return this.run('psql', this.hostsUrl, '--no-psqlrc', '--set=ON_ERROR_STOP=1', ...commands);
  }

  private run(program: string, url: string, ...args: string[]): Promise<unknown> {
    return promisify(execFile)(join(this.bin, program), ['--dbname', url, ...args], { env: {} });
  }
}
