/** In the order they are looked for. */
export const CONFIG_NAMES = ['ts', 'js', 'mjs', 'mts', 'cts', 'cjs'].map((extension) => `parley.config.${extension}`);
