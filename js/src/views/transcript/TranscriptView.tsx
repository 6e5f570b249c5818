import type { ComponentChildren } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import { number } from "../../model/format";
import type { RunModel } from "../../model/run";
import { type Item, Transcript, unanswered } from "../../model/transcript";
import type { TurnRow } from "../../protocol";
import { useAsking, useSession } from "../context";
import { RawSwitch } from "../Conversation";
import { useLatest } from "../latest";
import { OtherPages } from "../Pager";
import { Empty, Progress, Switch } from "../parts";
import { useFound, useMatches } from "../search";
import { SpanPane } from "../SpanPane";
import { Messages, MessageSource } from "./Message";
import { Sought } from "./Parts";
import { Row } from "./Rows";
import { Scroller, type Target } from "./Scroller";

const SESSION_PAUSE_MS = 1000;
const GUESS = { turn: 34, fold: 34, pending: 50, entry: 110 };

export function TranscriptView({ run }: { run: RunModel }) {
  const session = useSession();
  const current = session.connection.run ?? run;
  const selected = current.tree.get(session.span.value);
  return (
    <div class="wb-split">
      {session.wholeSession.value && current.head.session ? (
        <OfSession key={current.head.session} run={current} />
      ) : (
        <Messages key={current.head.run?.id} of={current.transcript}>
          <Reading />
        </Messages>
      )}
      {selected && (
        <SpanPane key={selected.row.id} run={run} span={selected.row} usage={selected.usage} />
      )}
    </div>
  );
}

function OfSession({ run }: { run: RunModel }) {
  const { head } = useSession().connection.run ?? run;
  const version = `${head.run?.id} ${head.last_seq}`;
  const asking = useLatest({ type: "session" }, version, SESSION_PAUSE_MS);
  const transcript = useMemo(() => {
    if (asking.answer?.type !== "session") return null;
    const whole = new Transcript();
    whole.add(asking.answer.messages, asking.answer.turns);
    return whole;
  }, [asking.answer]);
  return (
    <Messages of={transcript ?? run.transcript} session={transcript !== null}>
      <Reading note={<Progress of={asking} />} />
    </Messages>
  );
}

function Reading({ note }: { note?: ComponentChildren }) {
  const session = useSession();
  const { connection } = session;
  const { transcript, seq } = useContext(MessageSource);
  const phrase = session.phrase.value;
  const [opened, setOpened] = useState<ReadonlySet<string>>(new Set());
  const [target, setTarget] = useState<Target | null>(null);
  const { revision } = transcript;
  const items = useMemo(
    () => transcript.items(seq, ({ span }) => opened.has(span)),
    [transcript, revision, seq, opened],
  );
  const goTo = (turn: TurnRow | undefined, where?: Target) => {
    if (!turn) return;
    setOpened(new Set([...opened, ...turn.folds.map(({ span }) => span)]));
    setTarget(where ?? { key: `${turn.number}` });
  };

  const matches = useMemo(() => {
    const found: [TurnRow, Target][] = [];
    for (const item of phrase ? transcript.items(seq, () => true) : []) {
      const said = item.kind === "entry" ? transcript.textsOf(item.turn, item.entry, seq) : [];
      const texts = item.kind === "pending" ? unanswered(item.turn, seq) : said.map(([it]) => it);
      const count = texts.reduce((sum, text) => sum + (phrase?.count(text) ?? 0), 0);
      for (let match = 0; match < count; match++) found.push([item.turn, { key: item.key, match }]);
    }
    return found;
  }, [transcript, revision, seq, phrase]);
  const at = useMatches(matches.length, (index) => {
    const [turn, where] = matches[index] ?? [];
    goTo(turn, where && { ...where });
  });
  useEffect(() => at.go(0), [phrase, matches.length > 0]);
  const { found } = useFound();

  const chosen = transcript.turnOf(session.span.value);
  useEffect(
    () => goTo(chosen, { key: `${chosen?.number}`, unlessClicked: true }),
    [chosen?.number],
  );

  const turns = transcript.turnsAt(seq).length;
  if (turns === 0) {
    return (
      <Empty icon="transcript" title="No messages yet" code="wb.instrument()">
        Run this, and then an agent. What its models are told, and say, shows here.
      </Empty>
    );
  }
  const toggle = (span: string) =>
    setOpened(
      new Set(opened.has(span) ? [...opened].filter((s) => s !== span) : [...opened, span]),
    );
  return (
    <div class="wb-transcript">
      <Toolbar turns={turns} onTurn={(turn) => goTo(transcript.turn(turn))}>
        {note}
      </Toolbar>
      <OtherPages matches={found?.spans ?? []} />
      <Sought.Provider value={phrase}>
        <Scroller
          label="Messages"
          rows={items}
          target={target}
          live={connection.live}
          guess={(item: Item) => GUESS[item.kind]}
        >
          {(item) => <Row item={item} open={opened.has(item.key)} onFold={toggle} />}
        </Scroller>
      </Sought.Provider>
    </div>
  );
}

function Toolbar(props: {
  turns: number;
  onTurn(turn: number): void;
  children: ComponentChildren;
}) {
  const { connection, host, wholeSession } = useSession();
  const head = connection.run?.head;
  const more = useAsking();
  return (
    <div class="wb-toolbar">
      <label class="wb-counter">
        Go to turn
        <input
          type="number"
          min={1}
          max={props.turns}
          onInput={({ currentTarget }) => props.onTurn(currentTarget.valueAsNumber)}
          onKeyDown={({ key, currentTarget }) =>
            key === "Enter" && props.onTurn(currentTarget.valueAsNumber)
          }
        />
        of {number(props.turns)}
      </label>
      {head?.more_turns && (
        <button class="wb-link" onClick={() => more.ask({ type: "more_turns" })}>
          Load later turns
        </button>
      )}
      <Progress of={more} />
      {props.children}
      {head?.session && !host.readOnly && (
        <Switch
          label={`Session ${head.session}`}
          options={[
            ["run", "This run"],
            ["session", "Whole session"],
          ]}
          value={wholeSession.value ? "session" : "run"}
          onChange={(value) => (wholeSession.value = value === "session")}
        />
      )}
      <RawSwitch />
    </div>
  );
}
