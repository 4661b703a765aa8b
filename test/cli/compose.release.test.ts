import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { steadyPorts } from '../../chaos/topology/ports';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { folderWith, parley, Process, ROOT } from '../support/processes';
import { restClient } from '../support/rest';
import { ANSWER, QUESTION, until } from './support';

const read = (name) => readFileSync(join(ROOT, 'deploy', name), 'utf8');

(POSTGRES_URL ? test : test.skip)("the compose file's commands, run outside containers, answer a question", () =>
  withPostgres(async (database) => {
    const cwd = folderWith({ 'parley.config.mjs': read('parley.config.mjs') });
    const ports = await steadyPorts('7233', '8233', '7470', '7471');
    const key = randomUUID();
    // What a container's own network and volume would give, moved to loopback and a temporary folder.
    const onLoopback = read('compose.yaml')
      .replace(/postgres:\/\/\S+/, database)
      .replace('${PARLEY_SERVICE_KEY:?}', key)
      .replaceAll('temporal:7233', '127.0.0.1:7233')
      .replaceAll('0.0.0.0', '127.0.0.1')
      .replaceAll('/home/temporal', cwd)
      .replace(/(?<=[ :])(7233|8233|7470|7471)\b/g, (port) => ports[port]);
    const { services } = parse(onLoopback, { merge: true });

    const programs = { temporal: process.env.TEMPORAL_CLI, node: process.execPath };
    function start(name) {
      const { build, command, environment: env } = services[name];
      const args = command.split(' ');
      return build ? parley(args, { cwd, env }) : new Process(programs.temporal, args, { cwd });
    }
    async function isHealthy(name) {
      const [, program, ...args] = services[name].healthcheck.test;
      return (await new Process(programs[program], args).exited).code === 0;
    }

    const temporal = start('temporal');
    await temporal.printed(/Server: /);
    await until(() => isHealthy('temporal'));
    for (const name of ['retention', 'setup']) expect(await start(name).exited).toMatchObject({ code: 0 });
    const servers = [start('worker'), start('api')];
    await Promise.all(servers.map((server) => server.printed(/is ready/)));
    for (const name of ['worker', 'api']) await until(() => isHealthy(name));

    const stranger = restClient(`http://127.0.0.1:${ports['7470']}`);
    expect((await stranger.post('/v1/clarifications', QUESTION)).status).toBe(401);
    const { id } = (await stranger.as(key).post('/v1/clarifications', QUESTION)).body;
    const answered = await stranger.as(key).command(`/v1/clarifications/${id}/answer`, ANSWER);
    expect(answered.body.status).toBe('answered');

    await temporal.kill();
    expect(await Promise.all(['worker', 'api'].map(isHealthy))).toEqual([false, false]);
    await Promise.all(servers.map((server) => server.kill()));
  }),
);
