import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { plural } from "../../model/format";
import { useDraft } from "../drafts";
import { Icon } from "../Icon";
import { Empty, Some } from "../parts";
import { useRead, useStored, useViewer } from "./context";
import type { Conversation, ConversationRow, Json, Sample, Spec } from "./documents";
import { MESSAGE, newId } from "./harness";
import { Busy, InspectLink, Link, Problem, Sidebar, Unread, When } from "./parts";
import { Turn } from "./Turn";

export function Chat() {
  const { place, harness } = useViewer();
  const { conversation_id: chosen, visit } = place();
  const fresh = useMemo(newId, [visit]);
  const { found: rows, problem } = useStored<ConversationRow[]>("conversations");
  const unlisted = [...harness.sent.value].filter(
    ([id, { isFirst }]) => isFirst && !rows?.some((row) => row.conversation_id === id),
  );
  const start = (
    <Link class="wb-button" to={{ page: "chat" }}>
      New chat
    </Link>
  );
  return (
    <>
      <Sidebar label="Conversations" action={start}>
        {!rows && <Problem of={problem} />}
        {rows?.length === 0 && unlisted.length === 0 && (
          <p class="wb-note">Conversations are kept here.</p>
        )}
        {unlisted.map(([conversation_id, { text, state }]) => (
          <Link
            key={conversation_id}
            class="wb-entry"
            to={{ page: "chat", conversation_id }}
            aria-current={conversation_id === chosen}
          >
            <b class="wb-clip">{text}</b>
            <span class="wb-note">
              {state === "lost" ? "Not delivered" : "Waiting for an answer"}
            </span>
          </Link>
        ))}
        <Some of={rows ?? []}>
          {({ conversation_id, title, turns, last_completed_at }) => (
            <Link
              key={conversation_id}
              class="wb-entry"
              to={{ page: "chat", conversation_id }}
              aria-current={conversation_id === chosen}
            >
              <b class="wb-clip">{title}</b>
              <span class="wb-note">
                {plural(turns, "turn")} · <When at={last_completed_at} />
              </span>
            </Link>
          )}
        </Some>
      </Sidebar>
      <Thread key={chosen ?? fresh} id={chosen ?? fresh} isNamed={!!chosen} />
    </>
  );
}

function Thread({ id, isNamed }: { id: string; isNamed: boolean }) {
  const { harness, listing, go } = useViewer();
  const sent = harness.sent.value.get(id);
  const stored = isNamed && !(sent?.isFirst && sent.state !== "answered");
  const route = `conversations/${encodeURIComponent(id)}`;
  const { found, problem } = useStored<Conversation>(stored ? route : null);
  const [text, setText] = useDraft(`message ${isNamed ? id : "new"}`, "");
  const lost = sent?.state === "lost" ? sent : undefined;
  useLayoutEffect(() => {
    if (lost && !text.includes(lost.text)) setText([lost.text, text].filter(Boolean).join("\n"));
  }, [lost]);
  const busy = sent?.state === "waiting";
  const [picked, setPicked] = useState<string>();
  const talkers = listing.agents.filter(({ accepts }) => accepts.includes(MESSAGE));
  const wanted = picked ?? sent?.agent ?? found?.turns.at(-1)?.envelope.agent_id;
  const agent =
    talkers.find(({ agent_id }) => agent_id === wanted) ??
    talkers.find(({ grounding_mode }) => grounding_mode === "delegation") ??
    talkers[0];
  const arrived = found?.turns.some(({ envelope }) => envelope.invocation_id === sent?.invocation);
  const pending = sent && !lost && !arrived && (busy || !problem) ? sent.text : null;

  const send = (message: string) => {
    if (!agent || busy || !message.trim()) return;
    setText("");
    void harness.say(id, agent.agent_id, message, !stored);
    // At once, so that the address leads back to it while it waits.
    if (!isNamed) go({ page: "chat", conversation_id: id }, true);
  };

  const scroller = useRef<HTMLDivElement>(null);
  const size = found?.turns.flatMap((turn) => [turn, ...turn.children]).length;
  useLayoutEffect(() => scroller.current?.scrollTo(0, scroller.current.scrollHeight), [size, sent]);
  return (
    <main class="wb-chat">
      <div class="wb-thread" ref={scroller} role="log" aria-label="Messages" tabIndex={0}>
        {stored && !found && !pending && <Unread what="this conversation" problem={problem} />}
        {!stored && !pending && <Welcome agent={agent} onPick={send} />}
        {found?.damaged.map((damaged) => (
          <p class="wb-failure">
            <InspectLink id={damaged}>A damaged record</InspectLink> is left out.
          </p>
        ))}
        {found?.turns.map((turn) => (
          <Turn key={turn.envelope.invocation_id} turn={turn} changes={found.version_changes} />
        ))}
        {pending && (
          <>
            <p class="wb-said wb-text">{pending}</p>
            <Busy>Waiting for {sent?.agent}…</Busy>
          </>
        )}
      </div>
      {agent ? (
        <form
          class="wb-composer"
          onSubmit={(event) => {
            event.preventDefault();
            send(text);
          }}
        >
          <Problem of={lost?.problem} />
          <MessageBox text={text} onInput={setText} />
          <div>
            <label class="wb-note">
              To{" "}
              <select value={agent.agent_id} onChange={(e) => setPicked(e.currentTarget.value)}>
                {talkers.map(({ agent_id }) => (
                  <option value={agent_id}>{agent_id}</option>
                ))}
              </select>
            </label>
            <span class="wb-note">Every answer needs a person’s review.</span>
            <button class="wb-ui-button" data-variant="primary" disabled={busy}>
              <Icon name="resend" /> Send
            </button>
          </div>
        </form>
      ) : (
        stored && <p class="wb-notice">No agent that is available takes messages.</p>
      )}
    </main>
  );
}

function MessageBox({ text, onInput }: { text: string; onInput(text: string): void }) {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.current?.form?.requestSubmit();
  };
  return (
    <textarea
      ref={box}
      rows={2}
      aria-label="Message"
      placeholder="Write a message. Shift+Enter starts a new line."
      value={text}
      onInput={(event) => onInput(event.currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  );
}

function Welcome({ agent, onPick }: { agent?: Spec; onPick(text: string): void }) {
  const samples = useRead<Sample[]>(useViewer().harness, "samples", null).found ?? [];
  if (!agent) {
    return (
      <Empty icon="agent" title="No agent here takes messages">
        A chat needs one that accepts <code>{MESSAGE}</code>. See{" "}
        <Link to={{ page: "agents" }}>the agents</Link>, or{" "}
        <Link to={{ page: "inspect" }}>call one with a form</Link>.
      </Empty>
    );
  }
  const messages = samples.filter(({ schema_class }) => schema_class === MESSAGE);
  return (
    <Empty icon="agent" title={`Chat with ${agent.agent_id}`}>
      <p class="wb-text">{agent.description}</p>
      <span class="wb-chips">
        {messages.slice(0, 6).map(({ name }) => (
          <Suggestion key={name} name={name} onPick={onPick} />
        ))}
      </span>
    </Empty>
  );
}

function Suggestion({ name, onPick }: { name: string; onPick(text: string): void }) {
  const route = `samples/${encodeURIComponent(name)}`;
  const text = useRead<Json>(useViewer().harness, route, null).found?.message_text;
  if (typeof text !== "string") return null;
  return (
    <button class="wb-chip" onClick={() => onPick(text)}>
      <span>{text}</span>
    </button>
  );
}
