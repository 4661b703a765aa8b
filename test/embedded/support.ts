import { parley, Process } from '../support/processes';

let built;

/** Runs Node in the repository, where `temporal-parley` names the built package. */
export async function node(args, env = {}) {
  await (built ??= parley(['--version']).exited);
  return new Process(process.execPath, args, { env });
}
