/**
 * Loads an optional peer. Each adapter has a CommonJS and an ES entry, which load the same build of the framework as
 * the application does: a second copy would reset the framework's global settings, such as its tracing.
 */
export async function loadPeer<Module>(name: string, load: () => Module | Promise<Module>): Promise<Module> {
  try {
    return await load();
  } catch (cause) {
    const { code, message } = cause as { code?: string; message?: string };
    const isMissing = code?.endsWith('MODULE_NOT_FOUND') && message?.split('\n')[0]?.includes(`'${name}`);
    if (!isMissing) throw cause;
    throw new Error(`This adapter needs the package ${name}. Install it with: npm install ${name}`, { cause });
  }
}
