import { useState } from "preact/hooks";
import { plural } from "../model/format";
import { fieldsLine, isRecord, markerOf, parsed } from "../model/values";
import type { ChatMessage, ChatPart } from "../protocol";
import { Icon } from "./Icon";
import { Markdown } from "./Markdown";
import { Value } from "./Value";

/** An agent's calls repeat its whole history, and what is new is at the end. */
const RECENT = 4;

export function Conversation({ messages }: { messages: ChatMessage[] }) {
  const [whole, setWhole] = useState(false);
  const hidden = whole || messages.length <= RECENT + 1 ? 0 : messages.length - RECENT;
  return (
    <div class="wb-conversation">
      {hidden > 0 && (
        <button class="wb-link" onClick={() => setWhole(true)}>
          Show {plural(hidden, "earlier message")}
        </button>
      )}
      {messages.slice(hidden).map(({ role, parts, answer }, index) => (
        <div key={hidden + index} class="wb-message" data-role={role} data-answer={answer}>
          <span class="wb-role">{role}</span>
          <div>
            {parts.map((part) => (
              <MessagePart part={part} />
            ))}
          </div>
        </div>
      ))}
    </div>
  );
}

function MessagePart({ part: { type, name, content } }: { part: ChatPart }) {
  if (type === "tool_call" || type === "tool_result") {
    return <ToolUse call={type === "tool_call"} name={name} content={parsed(content)} />;
  }
  return (
    <div class="wb-part" data-type={type}>
      {type !== "text" && <span class="wb-tag">{type}</span>}
      <Prose value={content} />
    </div>
  );
}

/** Text as Markdown, even if it was cut; anything else as data. */
export function Prose({ value }: { value: unknown }) {
  const marker = markerOf(value);
  if (marker?.preview && !marker.hash && /\s/.test(marker.preview)) {
    return (
      <>
        <Markdown text={`${marker.preview}…`} />
        <span class="wb-tag">{marker.label}</span>
      </>
    );
  }
  const data = parsed(value);
  return typeof data === "string" ? <Markdown text={data} /> : <Value value={data} />;
}

function ToolUse({
  call,
  name,
  content,
}: {
  call: boolean;
  name: string | null;
  content: unknown;
}) {
  const [open, setOpen] = useState(false);
  const line = typeof content === "string" ? content.slice(0, 200) : fieldsLine(content);
  const bare = content === null || (isRecord(content) && Object.keys(content).length === 0);
  return (
    <div class="wb-tool">
      <button class="wb-branch" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={call ? "tool" : "result"} label={call ? "calls" : "result of"} />
        <b>{name ?? "tool"}</b> {!open && !bare && <span class="wb-clip">{line}</span>}
      </button>
      {open && <Value value={content} />}
    </div>
  );
}
