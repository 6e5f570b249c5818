import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { bytes, number } from "../../model/format";
import type { Phrase } from "../../model/text";
import { textOf } from "../../model/transcript";
import { fieldsLine, isRecord, markerOf, parsed } from "../../model/values";
import type { ChatPart } from "../../protocol";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { Marked } from "../lookup";
import { Markdown } from "../Markdown";
import { Value } from "../Value";

const ROOM = { text: 1600, instructions: 500, thinking: 240, result: 320 };
const LINES = { text: 30, instructions: 6, thinking: 3, result: 5 };
// Not SVG, which is a document.
const PICTURE = /^image(\/(png|jpe?g|gif|webp|avif|bmp))?$/i;
const SOUND = /^audio(\/[\w.+-]+)?$/i;

/** What is marked in the messages below. */
export const Sought = createContext<Phrase | null>(null);

function useMatch(text: string): Phrase | null {
  const phrase = useContext(Sought);
  return phrase?.count(text) ? phrase : null;
}

/** A short text, with its matches marked. */
export function Searched({ text }: { text: string }) {
  const phrase = useMatch(text);
  return phrase ? <Marked words={phrase.marks(text)} /> : <>{text}</>;
}

/** Text as it is. A long one shows its start, unless it holds a match. */
export function Exact({ text, as = "text" }: { text: string; as?: keyof typeof ROOM }) {
  const [whole, setWhole] = useState(false);
  const phrase = useMatch(text);
  const start = text.slice(0, ROOM[as]).split("\n", LINES[as]).join("\n");
  const isCut = !whole && !phrase && start.length < text.length - 40;
  return (
    <div>
      <span class="wb-text">
        {phrase ? <Marked words={phrase.marks(text)} /> : isCut ? `${start}… ` : text}
      </span>
      {isCut && (
        <button class="wb-link" onClick={() => setWhole(true)}>
          Show all {number(text.length)} characters
        </button>
      )}
    </div>
  );
}

/** A model's words: Markdown or data, unless the reader wants them raw. */
export function Prose({ value }: { value: unknown }) {
  const raw = useSession().raw.value;
  const marker = markerOf(value);
  const text = marker?.preview && !marker.hash ? `${marker.preview}…` : value;
  const phrase = useMatch(typeof text === "string" ? text : "");
  if (typeof text === "string" && (raw || phrase)) return <Exact text={text} />;
  const data = parsed(text);
  return typeof data === "string" ? <Markdown text={data} /> : <Value value={data} />;
}

export function Part({ part, answer, role }: { part: ChatPart; answer: boolean; role: string }) {
  const kind = role === "system" || role === "developer" ? "instructions" : "text";
  const { type, content } = part;
  if (type === "tool_call" || type === "tool_result") return <ToolLine part={part} />;
  if (type === "media") return <Media part={part} />;
  return (
    <div class="wb-part" data-type={type}>
      {type !== "text" && <span class="wb-tag">{type === "thinking" ? "reasoning" : type}</span>}
      {type === "text" && answer ? (
        <Prose value={content} />
      ) : (
        <Exact text={textOf(part)} as={type === "thinking" ? type : kind} />
      )}
    </div>
  );
}

export function ToolLine({ part }: { part: ChatPart }) {
  const [opened, setOpened] = useState(false);
  const isCall = part.type === "tool_call";
  const [content, text] = [parsed(part.content), textOf(part)];
  const open = useMatch(text) !== null || opened;
  const line = typeof content === "string" ? content.slice(0, 200) : fieldsLine(content);
  const bare = content === null || (isRecord(content) && Object.keys(content).length === 0);
  return (
    <div class="wb-tool">
      <button class="wb-branch" aria-expanded={open} onClick={() => setOpened(!open)}>
        <Icon name={isCall ? "tool" : "result"} label={isCall ? "calls" : "result of"} />
        <b>{isCall && part.name ? <Searched text={part.name} /> : (part.name ?? "tool")}</b>{" "}
        {!open && !bare && <span class="wb-clip">{line}</span>}
      </button>
      {open && <Exact text={text} />}
      <Attached to={part} />
    </div>
  );
}

export function Attached({ to }: { to: ChatPart }) {
  return (
    <>
      {to.media.map((part) => (
        <Media part={part} />
      ))}
    </>
  );
}

/** Drawn only from recorded bytes. An address is shown, and never fetched. */
function Media({ part: { name, content } }: { part: ChatPart }) {
  const [large, setLarge] = useState(false);
  const [broken, setBroken] = useState(false);
  const { base64, size, url } = isRecord(content) ? content : ({} as Record<string, unknown>);
  const type = name ?? "file";
  const label = typeof size === "number" ? `${type}, ${bytes(size)}` : type;
  const data = typeof base64 === "string" && base64.replaceAll("-", "+").replaceAll("_", "/");
  // A browser tells a picture's format from its bytes.
  const source = `data:${type.includes("/") ? type : `${type}/${type === "image" ? "png" : "wav"}`};base64,${data}`;
  if (data && !broken && PICTURE.test(type)) {
    return (
      <button
        class="wb-picture"
        title={label}
        aria-pressed={large}
        onClick={() => setLarge(!large)}
      >
        <img src={source} alt={label} onError={() => setBroken(true)} />
      </button>
    );
  }
  if (data && !broken && SOUND.test(type)) {
    return <audio controls src={source} aria-label={label} onError={() => setBroken(true)} />;
  }
  return (
    <div class="wb-text">
      <span class="wb-tag">{label}</span>{" "}
      {typeof url === "string" && url && <span class="wb-faint">{url} (not fetched)</span>}
    </div>
  );
}
