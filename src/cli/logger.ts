import { inspect } from 'node:util';
import { destination, levels, type Logger, pino, stdSerializers, stdTimeFunctions } from 'pino';
import { CliError } from './errors';

const LEVELS = [...Object.keys(levels.values), 'silent'];

/** Fields that help a log search, but only crowd a terminal. */
const HIDDEN_FIELDS = new Set(
  `sdkComponent namespace taskQueue runId workflowRunId workflowType activityId isLocal durationMs
   target spanContexts reqId`.split(/\s+/),
);

/** One JSON object a line on stdout, for a log collector. */
export function structuredLogger(): Logger {
  return pino(settings('info'), destination({ sync: true }));
}

/** Only warnings and errors unless `LOG_LEVEL` asks for more, as plain lines on stderr. */
export function readableLogger(): Logger {
  return pino({ ...settings('warn'), base: null }, { write: (line) => process.stderr.write(readable(line)) });
}

function settings(fallback: string) {
  const level = process.env.LOG_LEVEL?.trim().toLowerCase().replace('warning', 'warn') || fallback;
  if (!LEVELS.includes(level)) throw new CliError(`LOG_LEVEL is ${level}. Use one of ${LEVELS.join(', ')}.`);
  return {
    level,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
    serializers: { err: plainError, error: plainError },
  };
}

/** An HTTP client's error carries its request, credentials included, so no other property is logged. */
function plainError(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const { type, message, stack } = stdSerializers.err(error);
  return { type, message, stack };
}

function readable(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as { time: string; level: string; msg?: string };
  const details = Object.entries(fields)
    .filter(([name]) => !HIDDEN_FIELDS.has(name))
    .map(([name, value]: [string, unknown]) => {
      const shown = value instanceof Object && 'stack' in value && 'message' in value ? value.message : value;
      return `${name}=${inspect(shown, { breakLength: Infinity, compact: true })}`;
    });
  return `${[new Date(time).toTimeString().slice(0, 8), level.toUpperCase(), msg, ...details].join(' ')}\n`;
}

/** Logs the line that says a command is ready. Scripts wait for that line, so it is printed whatever `LOG_LEVEL` is. */
export function readyLogger(logger: Logger): Logger {
  return logger.child({}, { level: 'info' });
}
