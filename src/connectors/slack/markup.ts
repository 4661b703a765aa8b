import { z } from 'zod';
import { unescapeText } from './blocks';

/* Slack rewrites what a person types: an address becomes `<mailto:a@b.c|a@b.c>`, and an emoji `:+1:`. */

const LINK = /<((?:mailto|tel|https?):[^<>|]*)(?:\|([^<>]*))?>/g;

const emoji = z.object({
  type: z.literal('emoji'),
  name: z.string(),
  unicode: z.string().regex(/^[0-9a-f]{2,5}(-[0-9a-f]{2,5})*$/),
});
const container = z.object({ elements: z.array(z.unknown()) });

/** The name and the characters of each standard emoji in a message's blocks. A workspace's own has no characters. */
function emojiIn(block: unknown): [string, string][] {
  const { name, unicode } = emoji.safeParse(block).data ?? {};
  if (name && unicode) return [[name, String.fromCodePoint(...unicode.split('-').map((hex) => parseInt(hex, 16)))]];
  return container.safeParse(block).data?.elements.flatMap(emojiIn) ?? [];
}

/** Slack's label for an address that was typed is that address. A label of the person's own keeps its address beside it. */
function linkText(target: string, label = target.replace(/^(mailto|tel):/, '')): string {
  const wasTyped = target.startsWith('tel:') || [target, target.replace(/^(mailto:|https?:\/\/)/, '')].includes(label);
  return wasTyped ? label : `${label} (${target})`;
}

/** A message's `text` as its sender typed it. */
export function asTyped(text: string, blocks: unknown[]): string {
  const characters = new Map(blocks.flatMap(emojiIn));
  const unlinked = text.replace(LINK, (_link, target: string, label?: string) => linkText(target, label));
  return unescapeText(unlinked).replace(
    /:([\w+'-]+):(?::skin-tone-\d:)?/g,
    (code, name: string) => characters.get(name) ?? code,
  );
}
