/** The key or token in what was pasted, and the screen that it names: people paste a whole link, header or quoted value. */
export function parseCredential(pasted: string): { secret: string; fragment?: string } {
  const text = pasted.trim().replace(/^["'<](.*)["'>]$/s, '$1');
  const fields = new URLSearchParams(/#(.*)/s.exec(text)?.[1]);
  const token = fields.get('token');
  if (token === null) return { secret: text.replace(/^(authorization:\s*)?bearer\s+/i, '') };
  fields.delete('token');
  return { secret: token.trim(), fragment: fields.toString() || undefined };
}
