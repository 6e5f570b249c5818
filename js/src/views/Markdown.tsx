import { Lexer, type MarkedToken, type Token } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";

/** The lexer can take quadratic time, so longer text is shown as it is. */
const MAX_LENGTH = 50_000;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0" };

/**
 * Markdown from an agent. Elements are built from tokens, never from HTML, so that markup stays
 * text and nothing is loaded: an image becomes a link.
 */
export function Markdown({ text }: { text: string }) {
  return useMemo(() => {
    const tokens = lex(text);
    return tokens ? (
      <div class="wb-markdown">{all(tokens)}</div>
    ) : (
      <div class="wb-text">{text}</div>
    );
  }, [text]);
}

function lex(text: string): Token[] | null {
  try {
    return text.length > MAX_LENGTH ? null : Lexer.lex(text, { gfm: true, breaks: true });
  } catch {
    return null; // Nested deeper than the stack allows.
  }
}

const all = (tokens: Token[] = []) => tokens.map((token) => element(token as MarkedToken));

function link(address: string, content: ComponentChildren) {
  if (!/^(https?:\/\/|mailto:)/i.test(address)) return content;
  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {content}
    </a>
  );
}

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "heading":
      // Not h1 to h6, which would join the notebook's own outline.
      return <p class={`wb-h${Math.min(token.depth, 3)}`}>{all(token.tokens)}</p>;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      // In a prompt, indentation is more often that of the source code around it.
      if (token.codeBlockStyle === "indented") return <p class="wb-indented">{token.text}</p>;
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(token.href, all(token.tokens));
    case "image":
      return link(token.href, `[image: ${token.text || "not loaded"}]`);
    case "list": {
      const items = token.items.map((item) => (
        <li>
          {item.task && (item.checked ? "[x] " : "[ ] ")}
          {all(item.tokens)}
        </li>
      ));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table": {
      const cells = (tag: "th" | "td", row: typeof token.header) => (
        <tr>{row.map((cell) => h(tag, { style: { textAlign: cell.align } }, all(cell.tokens)))}</tr>
      );
      return (
        <table>
          <thead>{cells("th", token.header)}</thead>
          <tbody>{token.rows.map((row) => cells("td", row))}</tbody>
        </table>
      );
    }
    case "text":
      if (token.tokens) return all(token.tokens);
      return token.text.replace(/&(amp|lt|gt|quot|nbsp);/g, (raw, name) => ENTITIES[name] ?? raw);
    case "escape":
      return token.text;
    case "html":
      // The only way to break a line in a table's cell.
      if (/^<br ?\/?>$/i.test(token.raw)) return <br />;
      return token.block ? <p class="wb-text">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}
