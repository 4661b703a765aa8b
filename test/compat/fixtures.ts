import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { version } from '../../package.json';
import { Reading } from '../../src/temporal/reading';
import { actionFlow } from '../../src/domain/actions/flow';
import { clarificationFlow } from '../../src/domain/clarifications/flow';
import { roomFlow } from '../../src/domain/rooms/flow';
import { FORMAT_VERSION } from '../../src/domain/shared/record';
import { streamFlow } from '../../src/domain/streams/flow';
import { subagentFlow } from '../../src/domain/subagents/flow';
import { Process } from '../support/processes';

export const FIXTURES = join(__dirname, '../fixtures/histories');
/** Where the recorder writes. The folders of earlier releases are only ever read. */
export const THIS_RELEASE = join(FIXTURES, `v${FORMAT_VERSION}`, version);

export const FLOWS = [clarificationFlow, actionFlow, roomFlow, streamFlow, subagentFlow];

/** The fixtures of every release whose names end in `suffix`, relative to `FIXTURES`. */
export const fixturesNamed = (suffix) =>
  readdirSync(FIXTURES, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(suffix))
    .sort();

export const readFixture = (name) => JSON.parse(gunzipSync(readFileSync(join(FIXTURES, name))).toString());

export const isRecorded = (name) => existsSync(join(THIS_RELEASE, name));

/** Throws rather than overwrite. */
export function writeFixture(name, value) {
  const path = join(THIS_RELEASE, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, gzipSync(Buffer.isBuffer(value) ? value : JSON.stringify(value), { level: 9 }), { flag: 'wx' });
}

/** Today's workflows, and a user's that calls today's steps. The bundler does not load inside Jest. */
export async function bundle() {
  const script = `require('@temporalio/worker')
    .bundleWorkflowCode({ workflowsPath: process.argv[1] })
    .then(({ code }) => process.stdout.write(code))`;
  const { code, stdout, stderr } = await new Process(process.execPath, ['-e', script, join(__dirname, 'workflows.ts')])
    .exited;
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

export const startOf = ({ events }) => events[0].workflowExecutionStartedEventAttributes;

/** It lends its data converter, and never connects. */
const offline = new Client({ connection: Connection.lazy({ address: process.env.PARLEY_TEST_TEMPORAL }) });

/** What the client makes of one run's history. Undefined if it holds no resource. */
export async function read(workflowId, history) {
  const flow = FLOWS.find(({ workflowType }) => workflowType === startOf(history).workflowType.name);
  const [first, ...rest] = history.events;
  const reading = flow && (await Reading.begin(offline, flow, { workflowId }, first));
  for (const event of rest) await reading?.take(event);
  return reading;
}
