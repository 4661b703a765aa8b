import { oneLine } from './text';

/** Someone's text for the Temporal UI, in a code span, where no link, image or markup takes effect. */
export function literal(text: string, maxBytes?: number): string {
  return `\`${oneLine(text, maxBytes).replaceAll('`', "'") || ' '}\``;
}

/** Tells an operator which signal does what, with an input to copy. */
export function signalHint(purpose: string, name: string, body: object = {}): string {
  const input = JSON.stringify(body).replaceAll('`', '\\u0060');
  return `- ${purpose}: signal **${name}** with \`${input}\``;
}
