import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { Text } from '../../../src/sdk/react/ui/text';
import { hasExtraCells, isSafeToLex } from './markdown-limits';

/*
 * Agents write Markdown. It is read into tokens and built as elements, never as HTML, so a tag in it stays text.
 * An image becomes a link, since loading it would tell its host what the reader has seen.
 */

const MAX_DEPTH = 12;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'", nbsp: '\u00a0' };

function Link({ href, children }: { href: string; children: ComponentChildren }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <>{children}</>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

function table({ header, rows }: Tokens.Table, depth: number): ComponentChildren {
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {header.map(({ tokens, align }) => (
              <th class={align ?? undefined}>{nodesOf(tokens, depth)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map(({ tokens, align }) => (
                <td class={align ?? undefined}>{nodesOf(tokens, depth)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function nodeOf(token: MarkedToken, depth: number): ComponentChildren {
  if (depth > MAX_DEPTH) return token.raw;
  const inner = 'tokens' in token && token.tokens && nodesOf(token.tokens, depth);
  switch (token.type) {
    case 'space':
      return null;
    case 'def':
      // "[Status]: FAILED" has the form of a link's definition, and is as likely to be the answer itself.
      return <p dir="auto">{token.raw}</p>;
    case 'paragraph':
      return <p dir="auto">{inner}</p>;
    case 'heading':
      // A real heading would put an agent's words into the page's own outline.
      return (
        <p dir="auto" class="heading">
          {inner}
        </p>
      );
    case 'blockquote':
      return <blockquote>{inner}</blockquote>;
    case 'code':
      return <pre>{token.text}</pre>;
    case 'list': {
      const items = token.items.map((item) => <li dir="auto">{nodesOf(item.tokens, depth)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return hasExtraCells(token.raw, token.header.length) ? <pre>{token.raw.trimEnd()}</pre> : table(token, depth);
    case 'hr':
      return <hr />;
    case 'br':
      return <br />;
    case 'strong':
      return <strong>{inner}</strong>;
    case 'em':
      return <em>{inner}</em>;
    case 'del':
      // A single tilde is more often "about", as in "~5 to ~10 days".
      return token.raw.startsWith('~~') ? <del>{inner}</del> : token.raw;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'link':
      return <Link href={token.href}>{inner}</Link>;
    case 'image':
      return <Link href={token.href}>{`Image: ${token.text || token.href}`}</Link>;
    case 'escape':
      return token.text;
    case 'text':
      return (
        inner ||
        token.raw.replace(
          /&(#?\w+);/g,
          (entity, name: string) => (Object.hasOwn(ENTITIES, name) && ENTITIES[name]) || entity,
        )
      );
    case 'html':
      return token.block ? <p dir="auto">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

function nodesOf(tokens: Token[], depth: number): ComponentChildren[] {
  return tokens.map((token) => nodeOf(token as MarkedToken, depth + 1));
}

function markdownNodes(text: string): ComponentChildren {
  const plain = <Text>{text}</Text>;
  if (!isSafeToLex(text)) return plain;
  try {
    return <div class="markdown text">{nodesOf(Lexer.lex(text, { gfm: true, breaks: true }), 0)}</div>;
  } catch {
    // Nesting can be deep enough to overflow the lexer's stack.
    return plain;
  }
}

export function Markdown({ text }: { text: string }) {
  return <>{useMemo(() => markdownNodes(text), [text])}</>;
}
