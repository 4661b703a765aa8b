import assert from 'node:assert';
import { AsyncLocalStorage } from 'node:async_hooks';
import { readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import type { WorkerOptions } from '@temporalio/worker';

type BundlerOptions = NonNullable<WorkerOptions['bundlerOptions']>;

/** Ends the check if a module loops as it loads. The worker itself reports that. */
const LOAD_TIMEOUT_MS = 10_000;

/** A worker does not expose the bundle that it makes from a `workflowsPath`. With these options, `keep` gets a copy. */
export function copyingBundle(options: BundlerOptions = {}, keep: (code: string) => void): BundlerOptions {
  return {
    ...options,
    webpackConfigHook(given) {
      const config = options.webpackConfigHook?.(given) ?? given;
      const plugins: typeof config.plugins = [
        ...(config.plugins ?? []),
        (compiler) =>
          compiler.hooks.assetEmitted.tap('temporal-parley', (file, { content }) => {
            if (file.endsWith('.js')) keep(content.toString());
          }),
      ];
      return { ...config, plugins };
    },
  };
}

export function prebuiltCode({ workflowBundle }: Pick<WorkerOptions, 'workflowBundle'>): string | undefined {
  if (!workflowBundle) return undefined;
  return 'code' in workflowBundle ? workflowBundle.code : readFileSync(workflowBundle.codePath, 'utf8');
}

/** The workflow types among `types` that a bundle does not export. */
export function missingFrom(code: string, types: string[]): string[] {
  const sandbox = { AsyncLocalStorage, URL, URLSearchParams, TextEncoder, TextDecoder, AbortController, assert };
  try {
    const exported = runInNewContext(
      `${code}\n;__TEMPORAL__.importWorkflows()`,
      { ...sandbox, __webpack_module_cache__: {} },
      { timeout: LOAD_TIMEOUT_MS, displayErrors: false },
    ) as Record<string, unknown>;
    return types.filter((type) => typeof exported[type] !== 'function');
  } catch {
    // Some modules load only inside a workflow. A type whose name is nowhere in the code is certainly missing.
    return types.filter((type) => !code.includes(type));
  }
}
