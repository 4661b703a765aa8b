import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { type BundleOptions, bundleWorkflowCode, DefaultLogger, type WorkflowBundleOption } from '@temporalio/worker';
import type { ParleyConfig } from '../config';
import { cacheDirectory, pruneCache } from './cache';

/*
 * Bundling the workflows takes seconds. A bundle is therefore kept under a hash of all that goes into it, the SDK's
 * version included, so that a stale one is never found.
 */

const CODE = join(__dirname, '..');
/** Where the build leaves the bundle for the SDK version that it was made with. */
export const PREBUILT = join(__dirname, 'bundles');
/**
 * Temporal evaluates other modules again for each workflow. These, with their imports, are shared by all. It freezes what
 * they export, so none may export anything that changes with use, such as a pattern with the flag `g`.
 */
const SHARED_RULES = ['actions', 'clarifications'].map((flow) => join(CODE, 'domain', flow, 'flow'));

export async function workflowBundle(config: ParleyConfig = {}): Promise<WorkflowBundleOption> {
  const additions = {
    payloadConverterPath: config.dataConverter?.payloadConverterPath,
    failureConverterPath: config.dataConverter?.failureConverterPath,
    workflowInterceptorModules: config.interceptors?.workflowModules,
    plugins: config.plugins?.filter((plugin) => 'configureBundler' in plugin),
  };
  // These additions go inside the bundle. The hash cannot cover whatever they import, so such a bundle is not cached.
  if (Object.values(additions).some((addition) => addition?.length)) return bundle(additions);
  const prebuilt = join(PREBUILT, bundleName());
  if (existsSync(prebuilt)) return { codePath: prebuilt };
  // A container may have nowhere to write.
  return cachedBundle().then(
    (codePath) => ({ codePath }),
    () => bundle(),
  );
}

/** Gives the path of the bundle in `folder`, and makes it first if it is not there. */
export async function cachedBundle(folder = join(cacheDirectory(), 'bundles')): Promise<string> {
  const file = join(folder, bundleName());
  if (existsSync(file)) return file;
  await mkdir(folder, { recursive: true });
  await pruneCache(folder);
  const partial = `${file}.${process.pid}`;
  await writeFile(partial, (await bundle()).code);
  await rename(partial, file);
  return file;
}

async function bundle(additions: Partial<BundleOptions> = {}): Promise<{ code: string }> {
  const { code } = await bundleWorkflowCode({
    ...additions,
    workflowsPath: join(CODE, 'workflows'),
    preloadModules: SHARED_RULES,
    logger: new DefaultLogger('ERROR'),
    // Stack traces then name files of the package, not of the machine that built it.
    webpackConfigHook: (config) => ({
      ...config,
      context: join(CODE, '..'),
      output: { ...config.output, devtoolModuleFilenameTemplate: '[resource-path]' },
    }),
  });
  return { code };
}

function bundleName(): string {
  const hash = createHash('sha256');
  for (const name of ['worker', 'workflow', 'common']) {
    const manifest = readFileSync(require.resolve(`@temporalio/${name}/package.json`), 'utf8');
    hash.update((JSON.parse(manifest) as { version: string }).version);
  }
  for (const folder of [join(CODE, 'domain'), join(CODE, 'workflows')]) {
    const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => name.replaceAll('\\', '/'));
    for (const name of names.filter((name) => extname(name) === extname(__filename)).sort()) {
      hash.update(name).update(readFileSync(join(folder, name)));
    }
  }
  return `${hash.digest('hex').slice(0, 24)}.js`;
}
