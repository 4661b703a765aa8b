import { isUtf8 } from 'node:buffer';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { confine, confineWrite, readBytes } from './confine';
import { defineTool } from './tool';

const path = z.string().min(1).describe('Relative to the working directory');
const DEFAULT_LINES = 1000;

export const read = defineTool({
  description: 'Reads a text file, or some of its lines.',
  input: z.object({
    path,
    offset: z.int().min(0).nullish().describe('The first line to read, counting from 1'),
    limit: z.int().min(1).nullish().describe(`How many lines to read. Default ${DEFAULT_LINES}`),
  }),
  async run({ path, offset, limit }, { root }, signal) {
    const lines = String(await readBytes(await confine(root, path), signal)).split(/(?<=\n)/);
    const start = (offset || 1) - 1;
    if (start >= lines.length) throw new Error(`${path} has only ${lines.length} lines.`);
    const end = start + (limit ?? DEFAULT_LINES);
    const rest = end < lines.length ? `[${lines.length - end} more lines. Go on with offset ${end + 1}.]` : '';
    return lines.slice(start, end).join('') + rest;
  },
});

export const write = defineTool({
  description: 'Writes a text file, in place of any that is there. Makes the directories it needs.',
  input: z.object({ path, content: z.string() }),
  async run({ path, content }, { root }, signal) {
    const real = await confineWrite(root, path);
    await mkdir(dirname(real), { recursive: true });
    await writeFile(real, content, { signal });
    return `Wrote ${Buffer.byteLength(content)} bytes to ${path}.`;
  },
});

const LINE_END = /\r?\n/g;

/** Models write `\n` whatever the file has. So any line ending matches any other, and new lines end as the file's do. */
function replaceLines(content: string, before: string, after: string): { text: string; count: number } {
  const plain = content.replace(LINE_END, '\n');
  const wanted = before.replace(LINE_END, '\n');
  const endings = content.match(LINE_END) ?? [];
  let line = 0;
  const parts = plain.split(wanted).map((part, index) => {
    const ending = endings[line] ?? endings.at(-1);
    const inserted = index === 0 ? '' : after.replace(LINE_END, (written) => ending ?? written);
    if (index > 0) line += wanted.split('\n').length - 1;
    return inserted + part.replace(/\n/g, () => endings[line++] ?? '\n');
  });
  return { text: parts.join(''), count: parts.length - 1 };
}

export const edit = defineTool({
  description: 'Replaces exact text in a file. The text must occur once, unless replace_all is true.',
  input: z.object({ path, old_string: z.string().min(1), new_string: z.string(), replace_all: z.boolean().nullish() }),
  async run({ path, old_string, new_string, replace_all }, { root }, signal) {
    const real = await confineWrite(root, path);
    const bytes = await readBytes(real, signal);
    if (!isUtf8(bytes)) throw new Error(`${path} is not UTF-8, and an edit would damage it.`);
    const { text, count } = replaceLines(String(bytes), old_string, new_string);
    if (count === 0) throw new Error(`old_string is not in ${path}. Read the file, and copy the text exactly.`);
    if (count > 1 && !replace_all) {
      throw new Error(`old_string occurs ${count} times in ${path}. Include more around it, or set replace_all.`);
    }
    await writeFile(real, text, { signal });
    return `Made ${count} ${count === 1 ? 'replacement' : 'replacements'} in ${path}.`;
  },
});
