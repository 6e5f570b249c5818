import type { ComponentChildren } from "preact";
import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { duration } from "../../model/format";
import { endedAt, textOf, Transcript } from "../../model/transcript";
import { isRecord } from "../../model/values";
import type { ChatPart, EntryRow, MessageRow, UseRow } from "../../protocol";
import { useSession } from "../context";
import { Copy } from "../Copy";
import { Icon } from "../Icon";
import { Attached, Exact, Part, Sought, ToolLine } from "./Parts";

interface Source {
  transcript: Transcript;
  /** The record that is shown. */
  seq: number;
  /** Fetches the whole of a message that is cut. Null if that fails. */
  whole(id: number): Promise<MessageRow | null>;
}

export const MessageSource = createContext<Source>({
  transcript: new Transcript(),
  seq: Infinity,
  whole: async () => null,
});

/** Text as it is, and anything else as JSON. */
export function copied(parts: (ChatPart | undefined)[]): string {
  const words = parts.filter((part) => part?.type === "text" || part?.type === "refusal");
  const each = (part?: ChatPart) => {
    const content = part?.content ?? null;
    if (part?.type === "media" && isRecord(content)) return content.base64 ?? content.url;
    return typeof content === "string" ? content : JSON.stringify(content, null, 2);
  };
  return (words.length > 0 ? words : parts).map(each).join("\n");
}

export function Bubble(props: {
  role: string;
  answer: boolean;
  note?: ComponentChildren;
  text?(): string | null | Promise<string | null>;
  children: ComponentChildren;
}) {
  return (
    <div class="wb-message" data-role={props.role} data-answer={props.answer}>
      <header>
        <span class="wb-role">{props.role}</span>
        {props.note}
        {props.text && <Copy label="Copy the message" text={props.text} />}
      </header>
      <div>{props.children}</div>
    </div>
  );
}

/** A message of the transcript. `entry` puts each tool's result beside its call. */
export function Message(props: { id: number; answer: boolean; entry?: EntryRow }) {
  const { id, answer, entry } = props;
  const { transcript, whole } = useContext(MessageSource);
  const phrase = useContext(Sought);
  const [open, setOpen] = useState(false);
  const message = transcript.messages.get(id);
  if (!message) return null;
  const places = entry?.parts ?? [...message.parts.keys()];
  const isRewritten = entry?.mark === "rewritten";
  const isFolded = isRewritten && !open && !message.parts.some((p) => phrase?.count(textOf(p)));
  const text = async () => {
    const parts = (await whole(id))?.parts;
    return parts ? copied(places.map((place) => parts[place])) : null;
  };
  const note =
    entry?.mark === "unsent" ? (
      <span class="wb-tag">no model got this</span>
    ) : (
      isRewritten && (
        <button class="wb-link" aria-expanded={!isFolded} onClick={() => setOpen(!open)}>
          rewritten in this turn
        </button>
      )
    );
  const part = (place: number) => {
    const own = message.parts[place] as ChatPart;
    const use = entry?.uses.find((each) => each.part === place);
    if (use) return <Use message={id} call={own} use={use} />;
    return (
      <Part
        part={{ ...own, name: own.name ?? transcript.toolName(id, place) }}
        answer={answer}
        role={message.role}
      />
    );
  };
  return (
    <Bubble role={entry?.mark === "tool" ? "tool" : message.role} {...{ answer, note, text }}>
      {!isFolded && places.map(part)}
      {!isFolded && <Rest id={id} />}
    </Bubble>
  );
}

function Rest({ id }: { id: number }) {
  const { transcript, whole } = useContext(MessageSource);
  const { host } = useSession();
  const [state, setState] = useState("Load the rest of it");
  if (!transcript.messages.get(id)?.cut) return null;
  const load = async () => {
    setState(`Waiting for ${host.peer}…`);
    setState((await whole(id)) ? "" : "It could not be loaded. Try again");
  };
  return (
    <button class="wb-link" onClick={load}>
      {state}
    </button>
  );
}

function Use({ message, call, use }: { message: number; call: ChatPart; use: UseRow }) {
  const { transcript, seq, whole } = useContext(MessageSource);
  const session = useSession();
  const { span, error, duration_ms } = use;
  const ended = endedAt(use, seq);
  const result = ended ? transcript.part(use.result) : undefined;
  const node = session.connection.run?.tree.get(span);
  const status = ended ? (error ? "error" : "ok") : node && session.connection.status(node.row);
  const text = async ([id = -1, part = 0]: number[]) => {
    const parts = (await whole(id))?.parts;
    return parts ? copied([parts[part]]) : null;
  };
  return (
    <div class="wb-use" data-status={status}>
      <div class="wb-use-line">
        <ToolLine part={call} />
        {status && status !== "ok" && <Icon name={status} label={status} />}
        {node && (
          <button class="wb-link" title="Show its details" onClick={() => session.selectSpan(span)}>
            {ended && duration_ms !== null ? duration(duration_ms) : "details"}
          </button>
        )}
        <Copy label="Copy the arguments" text={() => text([message, use.part])} />
      </div>
      {ended && (error || result) && (
        <div class="wb-use-line wb-result">
          <Icon name="result" label="result" />
          <div>
            {transcript.errorOf(use) && <Exact text={transcript.errorOf(use)} as="result" />}
            {result && <Exact text={textOf(result)} as="result" />}
            {result && <Attached to={result} />}
            {use.result && <Rest id={use.result[0] ?? -1} />}
          </div>
          {result && <Copy label="Copy the result" text={() => text(use.result ?? [])} />}
        </div>
      )}
    </div>
  );
}

/** Lets the messages in it read from a transcript: the run's or, if `session`, its session's. */
export function Messages(props: {
  of: Transcript;
  session?: boolean;
  children: ComponentChildren;
}) {
  const { connection } = useSession();
  const { of: transcript, session = false } = props;

  const whole = (id: number) => connection.wholeMessage(transcript, id, session);
  const seq = (session ? null : connection.moment.value) ?? Infinity;
  return (
    <MessageSource.Provider value={{ transcript, seq, whole }}>
      {props.children}
    </MessageSource.Provider>
  );
}
