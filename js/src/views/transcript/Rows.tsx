import { useContext } from "preact/hooks";
import * as format from "../../model/format";
import { endedAt, type Item, unanswered } from "../../model/transcript";
import type { TurnRow } from "../../protocol";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { Usage } from "../parts";
import { surprises } from "./Context";
import { Bubble, Message, MessageSource } from "./Message";
import { Prose, Searched } from "./Parts";

interface Props {
  item: Item;
  open: boolean;
  onFold(span: string): void;
}

export function Row({ item, open, onFold }: Props) {
  const { turn } = item;
  return (
    <div class="wb-nested" style={{ "--depth": item.depth }}>
      {item.kind === "turn" && <Heading turn={turn} />}
      {item.kind === "pending" && <Unanswered turn={turn} />}
      {item.kind === "entry" && (
        <Message id={item.entry.message} answer={item.entry.mark === "answer"} entry={item.entry} />
      )}
      {item.kind === "fold" && (
        <div class="wb-turn">
          <button aria-expanded={open} onClick={() => onFold(item.fold.span)}>
            <Icon name="chevron" /> <Icon name="agent" /> Sub-agent {item.fold.name}
          </button>
          <span>{format.plural(item.turns.length, "turn")}</span>
          <Spent turns={item.turns} />
          {item.turns.some(({ error }) => error) && <Icon name="error" label="error" />}
        </div>
      )}
    </div>
  );
}

function Spent({ turns }: { turns: TurnRow[] }) {
  const { seq } = useContext(MessageSource);
  const ended = turns.filter((turn) => endedAt(turn, seq));
  const sum = (field: "input_tokens" | "output_tokens" | "cost_usd") =>
    ended.reduce((total, turn) => total + (turn[field] ?? 0), 0);
  const unpriced = ended.filter(({ cost_usd }) => cost_usd === null).length;
  const cost_usd = unpriced < ended.length ? sum("cost_usd") : null;
  const tokens = { input_tokens: sum("input_tokens"), output_tokens: sum("output_tokens") };
  return <Usage of={{ ...tokens, cost_usd, unpriced }} />;
}

function Heading({ turn }: { turn: TurnRow }) {
  const session = useSession();
  const { seq } = useContext(MessageSource);
  const isHere = turn.run === session.connection.run?.head.run?.id;
  const select = async () => {
    if (!isHere) await session.connection.ask({ type: "open", run: turn.run });
    session.selectSpan(turn.span);
  };
  const isAside = turn.previous !== null && turn.previous !== turn.number - 1;
  return (
    <div class="wb-turn" data-selected={session.span.value === turn.span}>
      <button title={isHere ? "Show its details" : "Open its run"} onClick={select}>
        Turn {format.number(turn.number)}
      </button>
      {turn.model && <span>{turn.model}</span>}
      <Spent turns={[turn]} />
      {endedAt(turn, seq) && turn.duration_ms !== null && (
        <span>{format.duration(turn.duration_ms)}</span>
      )}
      {isAside && <span>continues turn {turn.previous}</span>}
      {turn.previous === null && turn.number > 1 && turn.folds.length === 0 && (
        <span>new conversation</span>
      )}
      {surprises(turn).map((word) => (
        <span class="wb-tag" data-change="rewritten">
          {word}
        </span>
      ))}
    </div>
  );
}

function Unanswered({ turn }: { turn: TurnRow }) {
  const { connection } = useSession();
  const { seq } = useContext(MessageSource);
  const [draft, error] = unanswered(turn, seq);
  if (endedAt(turn, seq)) {
    if (!draft && !error) return <p class="wb-note">No answer was recorded.</p>;
    return (
      <>
        {draft && (
          <Bubble role="assistant" answer text={() => draft}>
            <Prose value={draft} />
          </Bubble>
        )}
        {error && (
          <div class="wb-failure">
            <Icon name="error" label="error" />{" "}
            <span class="wb-text">
              <Searched text={error} />
            </span>
          </div>
        )}
      </>
    );
  }
  const status = connection.live || connection.loading ? "running" : "interrupted";
  const note = (
    <span class="wb-note">
      <Icon name={status} /> {status}
    </span>
  );
  return (
    <Bubble role="assistant" answer note={note}>
      {draft && <Prose value={draft} />}
    </Bubble>
  );
}
