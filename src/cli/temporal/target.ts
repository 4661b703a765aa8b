import {
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  type Metadata,
  type TLSConfig,
} from '@temporalio/client';
import { ParleyError } from '../../domain/shared/errors';
import { loadClientConnectConfig } from '../envconfig';
import { CliError, codeOf, reasonOf } from '../errors';

/** Which Temporal to use, in the form that both of the SDK's connections take. */
export interface TemporalTarget {
  namespace: string;
  connection: { address: string; apiKey?: string; tls?: TLSConfig | boolean | null; metadata?: Metadata };
}

/** The gRPC status codes that a check at start can meet. */
const GRPC = {
  deadline: 4,
  notFound: 5,
  denied: 7,
  rateLimited: 8,
  unimplemented: 12,
  unavailable: 14,
  unauthenticated: 16,
};
/** Time for a TLS handshake with a distant cluster, on a busy machine. */
const CHECK_TIMEOUT_MS = 10_000;
const CHANNEL_ARGS: ConnectionOptions['channelArgs'] = {
  // gRPC would back off to two minutes, and the API would stay down that long after Temporal was back.
  'grpc.max_reconnect_backoff_ms': 2_000,
  // A page of history can exceed gRPC's default of 4 MiB.
  'grpc.max_receive_message_length': 128 * 1024 * 1024,
  // Nothing reads these statistics, and every call would update them.
  'grpc.enable_channelz': 0,
};

/** Reads Temporal's standard environment variables and profiles. */
export function targetFromEnvironment(): TemporalTarget {
  try {
    const { namespace, connectionOptions } = loadClientConnectConfig();
    const address = connectionOptions.address || 'localhost:7233';
    return { namespace: namespace || 'default', connection: { ...connectionOptions, address } };
  } catch (error) {
    throw new CliError(`Cannot read Temporal's settings: ${reasonOf(error)}`, { cause: error });
  }
}

export function connect(target: TemporalTarget): Connection {
  return Connection.lazy({ ...target.connection, channelArgs: CHANNEL_ARGS });
}

export type Probed<T> = { kind: 'done'; value: T } | { kind: 'not_allowed' } | { kind: 'unreachable'; message: string };

/**
 * Makes one call at start, on a connection of its own. An outage and a missing permission are returned, since a command
 * may carry on despite them. Any other failure is thrown.
 */
export async function probe<T>(
  target: TemporalTarget,
  call: (connection: Connection) => Promise<T>,
): Promise<Probed<T>> {
  const { address } = target.connection;
  // Only a rate limit is waited out, so that a wrong address is reported at once.
  const retry = makeGrpcRetryInterceptor({
    ...defaultGrpcRetryOptions(),
    retryableDecider: (_attempt, status) => Number(status.code) === GRPC.rateLimited,
  });
  const connection = Connection.lazy({ ...target.connection, interceptors: [retry] });
  try {
    return {
      kind: 'done',
      value: await connection.withDeadline(Date.now() + CHECK_TIMEOUT_MS, () => call(connection)),
    };
  } catch (thrown) {
    const error = thrown instanceof ParleyError ? thrown.cause : thrown;
    switch (codeOf(error)) {
      case GRPC.denied:
      case GRPC.unimplemented:
        return { kind: 'not_allowed' };
      case GRPC.deadline:
      case GRPC.unavailable:
        return {
          kind: 'unreachable',
          message: `Cannot reach Temporal at ${address} (${reasonOf(error)}). Check TEMPORAL_ADDRESS and the TLS settings, or use \`parley dev\`, which brings its own.`,
        };
      case GRPC.unauthenticated:
        throw new CliError(`Temporal at ${address} refused the credentials. Check TEMPORAL_API_KEY.`);
      case GRPC.notFound:
        throw new CliError(`Temporal at ${address} has no namespace ${target.namespace}. Check TEMPORAL_NAMESPACE.`);
      default:
        throw thrown;
    }
  } finally {
    await connection.close();
  }
}
