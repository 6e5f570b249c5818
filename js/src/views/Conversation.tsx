import type { ComponentChildren } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { plural } from "../model/format";
import { endedAt } from "../model/transcript";
import type { ChatMessage, TurnRow } from "../protocol";
import { useSession } from "./context";
import { Copy, copyOf } from "./Copy";
import { Section, Switch } from "./parts";
import { Bubble, copied, Message, MessageSource } from "./transcript/Message";
import { Part, Prose } from "./transcript/Parts";

/** An agent's calls repeat its whole history, and what is new is at the end. */
const RECENT = 4;
const STEP = 200;

function Recent(props: { count: number; children(index: number): ComponentChildren }) {
  const { count } = props;
  const [shown, setShown] = useState(RECENT);
  const hidden = count <= shown + 1 ? 0 : count - shown;
  return (
    <div class="wb-conversation">
      {hidden > 0 && (
        <button class="wb-link" onClick={() => setShown(shown * 2 + STEP)}>
          Show {plural(Math.min(hidden, shown + STEP), "earlier message")}
        </button>
      )}
      {Array.from({ length: count - hidden }, (_, at) => props.children(hidden + at))}
    </div>
  );
}

export function RawSwitch() {
  const { raw } = useSession();
  return (
    <Switch
      label="Answers"
      options={[
        ["markdown", "Markdown"],
        ["raw", "Raw"],
      ]}
      value={raw.value ? "raw" : "markdown"}
      onChange={(value) => (raw.value = value === "raw")}
    />
  );
}

/** The messages of a span that is no turn of the transcript, such as an agent's. */
export function Conversation({ messages }: { messages: ChatMessage[] }) {
  return (
    <Section title="Messages" count={messages.length}>
      <Recent count={messages.length}>
        {(index) => {
          const { role, parts, answer } = messages[index] as ChatMessage;
          return (
            <Bubble key={index} {...{ role, answer }} text={copyOf(parts) && (() => copied(parts))}>
              {parts.map((part) => (
                <Part {...{ part, answer, role }} />
              ))}
            </Bubble>
          );
        }}
      </Recent>
    </Section>
  );
}

/** A model call's whole prompt, as it was sent, and its answer. */
export function TurnMessages({ turn }: { turn: TurnRow }) {
  const { transcript, seq, whole } = useContext(MessageSource);
  const prompt = useMemo(() => transcript.prompt(turn), [turn]);
  const answers = turn.entries.filter(({ mark }) => mark === "answer");
  const isAnswered = seq === Infinity || endedAt(turn, seq);
  const ids = [...prompt, ...(isAnswered ? answers.map(({ message }) => message) : [])];
  const draft = seq === Infinity && turn.draft;
  const asJson = async () => {
    const messages = await Promise.all(prompt.map(whole));
    const plain = messages.map((each) => each && { role: each.role, parts: each.parts });
    return plain.includes(null) ? null : JSON.stringify(plain, null, 2);
  };
  return (
    <Section title="Messages" count={ids.length + (draft ? 1 : 0)}>
      <Recent count={ids.length + (draft ? 1 : 0)}>
        {(at) =>
          at < ids.length ? (
            <Message key={at} id={ids[at] as number} answer={at >= prompt.length} />
          ) : (
            <Bubble role="assistant" answer>
              <Prose value={draft} />
            </Bubble>
          )
        }
      </Recent>
      <div class="wb-chips">
        <RawSwitch />
        <Copy worded label="Copy the prompt as JSON" text={asJson} />
      </div>
    </Section>
  );
}
