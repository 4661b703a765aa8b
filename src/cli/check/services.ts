import { Provider } from '../../api/sign-in/provider';
import type { ClientContext } from '../../client/context';
import type { ParleyConfig } from '../../config';
import type { Finding } from '../../config/platforms/connector';
import { causeOf } from '../../domain/shared/failures';
import { OtherNamespaceError } from '../../store';
import { inspectDatabase, type DatabaseState } from '../../store/inspection';
import { countPollingWorkers, POLLED_WITHIN_MS } from '../../temporal/metrics';
import { limitsOf, retentionDays } from '../../temporal/namespace';
import { reasonOf } from '../errors';
import { preflight } from '../temporal/preflight';
import { SEARCH_ATTRIBUTES } from '../temporal/search-attributes';
import { probe, type TemporalTarget } from '../temporal/target';

type Verdict = Omit<Finding, 'about'>;

const ok = (text: string): Verdict => ({ status: 'ok', text });
const warn = (text: string): Verdict => ({ status: 'warn', text });
const fail = (text: string): Verdict => ({ status: 'fail', text });

/** Whatever `test` throws is a failure. */
async function finding(about: string, test: () => Promise<Verdict>): Promise<Finding> {
  return { about, ...(await test().catch((error: unknown) => fail(reasonOf(error)))) };
}

/** The first finding says whether Temporal answers. If it does not, there is no other. */
export async function checkTemporal(target: TemporalTarget, config: ParleyConfig): Promise<Finding[]> {
  const { namespace } = target;
  let retention: Verdict | undefined;
  const reached = await finding('Temporal', async () => {
    const probed = await probe(target, ({ workflowService }) => workflowService.describeNamespace({ namespace }));
    if (probed.kind === 'unreachable') return fail(probed.message);
    if (probed.kind === 'not_allowed')
      return fail(
        `These credentials may not read namespace ${namespace}. Check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY.`,
      );
    const { replicated, forgetful } = limitsOf(namespace, probed.value);
    // The journal outlives a short retention. With none, a late retry is taken for a new request.
    const hasJournal = config.database !== undefined && config.journal !== false;
    const wayOut = `${forgetful} Run \`temporal operator namespace update --namespace ${namespace} --retention 90d\`.`;
    retention = forgetful ? (hasJournal ? warn : fail)(wayOut) : ok(`${retentionDays(probed.value)} days.`);
    return replicated ? warn(replicated) : ok(`Namespace ${namespace} at ${target.connection.address}.`);
  });
  if (!retention) return [reached];
  const attributes = await finding('search attributes', async () => {
    const unreachable = await preflight(target);
    return unreachable ? fail(unreachable) : ok(`${SEARCH_ATTRIBUTES.join(' and ')} are registered.`);
  });
  return [reached, attributes, { about: 'retention', ...retention }];
}

export function checkWorkers(context: ClientContext): Promise<Finding> {
  return finding('workers', async () => {
    const count = await countPollingWorkers(context);
    const queue = `task queue ${context.taskQueue}`;
    if (count === 0) return warn(`None on ${queue}. Start one with \`parley worker\`.`);
    return ok(`${count} on ${queue} in the last ${POLLED_WITHIN_MS / 1000} s.`);
  });
}

/** Only `parley dev` adds that database to a configuration, so one that runs there can lack it here. */
export const DEV_DATABASE = 'To check `parley dev`, set it to file:.parley/parley.db.';

const DATABASE: Record<DatabaseState, Verdict> = {
  ready: ok('It answers, and is up to date.'),
  empty: fail("It lacks Parley's tables. Run `parley setup`."),
  behind: fail("It has an earlier release's tables. Stop that release's processes, and run `parley setup`."),
  read_only: fail('Parley may not write to it. Give it that right, or name the primary and not a replica.'),
};

export function checkDatabase({ database }: ParleyConfig, namespace: string): Promise<Finding> {
  return finding('database', async () => {
    if (!database)
      return warn(`None. Rooms and the journal need one: set \`database\` or PARLEY_DATABASE_URL. ${DEV_DATABASE}`);
    try {
      return DATABASE[await inspectDatabase(database, namespace)];
    } catch (error) {
      if (error instanceof OtherNamespaceError) throw error;
      return fail(`Cannot read it (${reasonOf(error) || 'no connection'}). Check \`database\` or PARLEY_DATABASE_URL.`);
    }
  });
}

export async function checkSignIn({ auth, publicUrl = 'PUBLIC_URL' }: ParleyConfig): Promise<Finding[]> {
  const oidc = auth?.oidc;
  if (!oidc) return [];
  const callback = `${publicUrl.replace(/\/+$/, '')}/auth/callback`;
  const provider = new Provider(oidc);
  const reminder = `It must have ${callback} as a redirect URI.`;
  const test = (): Promise<Verdict> =>
    provider.discover().then(
      async (server) => {
        const isTaken = await provider.takesClient(server, callback);
        if (isTaken === false)
          return fail(`${oidc.issuer} refused Parley. Check clientId and clientSecret in auth.oidc.`);
        return isTaken
          ? ok(`${oidc.issuer} answers, and did not refuse the client. ${reminder}`)
          : warn(`${oidc.issuer} answers, but only a sign-in will test clientId and clientSecret. ${reminder}`);
      },
      (error: Error) => fail(`Cannot use ${oidc.issuer} (${causeOf(error.cause)}). Check auth.oidc.issuer.`),
    );
  return [await finding('sign-in', test)];
}
