import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { number, timeOfDay } from "../../model/format";
import type { RunModel } from "../../model/run";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { Empty, NoMatch, Origin } from "../parts";
import { type Card, cardsOf } from "./board";
import type { Act } from "./stage";
import { Staged } from "./Staged";

const AT_FIRST = 50;

const describe = ({ spec }: Card) => `${spec.component_type} ${JSON.stringify(spec.data)}`;
const isWaiting = (card: Card) => card.question?.state === "waiting";

export const countComponents = (run: RunModel) => cardsOf(run).size;

export function UiView({ run }: { run: RunModel }) {
  const { connection, filter } = useSession();
  const all = [...cardsOf(connection.run ?? run).values()];
  const [room, setRoom] = useState(AT_FIRST);
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const question = list.current?.querySelector('[data-question="waiting"]')?.closest("article");
    if (question) list.current?.scrollTo({ top: question.offsetTop - 12 });
  }, [all.find(isWaiting)?.init]);
  if (all.length === 0) {
    return (
      <Empty icon="ui" title="No components yet" code={'await wb.ask("Send the report?")'}>
        Plans, charts, tables and questions that an agent shows appear here:
      </Empty>
    );
  }
  const matching = all.filter((card) => filter.value.accepts(card, describe));
  if (matching.length === 0) return <NoMatch />;
  const cards = matching.filter((card, at) => at >= matching.length - room || isWaiting(card));
  return (
    <div class="wb-ui-board" ref={list} tabIndex={0} role="group" aria-label="Components">
      {cards.length < matching.length && (
        <button class="wb-link" onClick={() => setRoom(room * 4)}>
          Show earlier ({number(matching.length - cards.length)} more)
        </button>
      )}
      {cards.map((card) => (
        <CardView key={card.key} card={card} />
      ))}
    </div>
  );
}

function CardView({ card }: { card: Card }) {
  const { connection, host } = useSession();
  const { init } = card;
  const { live, past } = connection;
  const mayAct = !past && !connection.lost.value && !host.readOnly;
  // A question that is put again begins with empty boxes.
  const sitting = card.question ? init.seq : 0;
  const staged = useMemo(() => {
    const act: Act = async (command) => {
      const { state, message } = await connection.command(command);
      return state === "done" ? null : message;
    };
    return (
      <Staged
        key={sitting}
        draft={`ui ${card.key} ${sitting}`}
        id={init.id}
        shown={card}
        act={mayAct ? act : null}
        alive={live}
      />
    );
  }, [card, mayAct, live]);
  return (
    <article class="wb-ui-card" aria-label={init.type}>
      <header class="wb-chips">
        <span class="wb-ui-kind">{init.type.replaceAll("_", " ")}</span>
        <span class="wb-note">{timeOfDay(init.time)}</span>
        <Origin span={init.span} cell={init.cell} />
      </header>
      {staged}
    </article>
  );
}

/** Over the other views, since the agent stands still until it is answered. */
export function QuestionNotice({ run }: { run: RunModel }) {
  const session = useSession();
  const { connection } = session;
  const cards = cardsOf(connection.run ?? run);
  const elsewhere = session.view.value !== "ui" && session.offers("ui");
  if (!elsewhere || connection.past || !connection.live) return null;
  if (![...cards.values()].some(isWaiting)) return null;
  const open = () => {
    session.query.value = "";
    session.cell.value = null;
    session.view.value = "ui";
  };
  return (
    <div class="wb-ui-notice" role="status">
      <Icon name="pause" /> <span>The agent is waiting for you.</span>
      <button class="wb-ui-button" data-variant="primary" onClick={open}>
        Answer
      </button>
    </div>
  );
}
