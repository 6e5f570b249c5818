import { useEffect, useRef, useState } from "preact/hooks";
import * as format from "../../model/format";
import type { ExperimentTable } from "../../protocol";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { useLatest } from "../latest";
import { Empty, Progress, Switch } from "../parts";
import { CaseList } from "./CaseList";
import { CasePane } from "./CasePane";
import { CostPlot } from "./CostPlot";
import { move } from "./navigation";
import { Summary } from "./Summary";

const LIVE_MS = 700;
const LEAST_AGE_MS = 3000;
const MOST_OTHERS = 3;
const EXAMPLE = 'await wb.evaluate(task, cases, scorers=[exact], name="v1")';

export function ExperimentsView() {
  const session = useSession();
  const { experiment, others, score, limit, part, case: chosen } = session.experiments.value;
  const head = session.connection.run?.head;
  const [revision, setRevision] = useState(0);
  const refresh = () => setRevision((last) => last + 1);
  const words = session.query.value;
  const request = { type: "experiments", experiment, others, score, words, limit } as const;
  const asking = useLatest(request, JSON.stringify([request, revision, head?.run, head?.rewrites]));
  const table = asking.answer?.type === "experiments" ? asking.answer : null;

  // It asks by itself only while trials are coming, so that an idle kernel stays idle.
  const answeredAt = useRef(0);
  useEffect(() => {
    answeredAt.current = Date.now();
    if (!table?.columns.some((each) => each.is_running)) return;
    const timer = setTimeout(refresh, LIVE_MS);
    return () => clearTimeout(timer);
  }, [table]);
  const refreshIfOld = () => Date.now() - answeredAt.current > LEAST_AGE_MS && refresh();

  // What was shown stays when the connection is lost.
  const last = useRef(table);
  const shown = (last.current = table ?? last.current);
  return (
    <div class="wb-body wb-experiments" onPointerEnter={refreshIfOld} onFocusIn={refreshIfOld}>
      {!table && (
        <div class="wb-toolbar">
          <Progress of={asking} />
        </div>
      )}
      {shown && !shown.experiment && (
        <Empty icon="experiments" title="No experiments yet" code={EXAMPLE}>
          Run an agent on some cases, and they appear here as they are scored.
        </Empty>
      )}
      {shown?.experiment && (
        <>
          <Choices table={shown} />
          <Summary table={shown} />
          {part === "plot" ? (
            <CostPlot table={shown} />
          ) : (
            <div class="wb-split">
              <CaseList table={shown} />
              {chosen !== null && (
                <CasePane key={chosen} id={chosen} table={shown} onLabel={refresh} />
              )}
            </div>
          )}
        </>
      )}
    </div>
  );
}

function Choices({ table }: { table: ExperimentTable }) {
  const session = useSession();
  const { experiment, others, known } = table;
  const [baseline = "", ...rest] = others;
  const choose = (ids: string[]) => move(session, { experiment, others: ids.filter(Boolean) });
  const options = (but: (string | null)[]) =>
    known
      .filter(({ id }) => !but.includes(id))
      .map(({ id, name, started }) => (
        <option key={id} value={id}>
          {name}
          {known.some((each) => each.name === name && each.id !== id) &&
            ` · ${format.dateAndTime(started)}`}
        </option>
      ));
  return (
    <div class="wb-toolbar wb-choices">
      <select
        aria-label="Experiment"
        value={experiment ?? ""}
        onChange={({ currentTarget: { value } }) => {
          const swapped = others.map((id) => (id === value ? (experiment ?? id) : id));
          const isDefault = session.experiments.peek().others === null;
          move(session, { experiment: value, others: isDefault ? null : swapped });
        }}
      >
        {options([])}
      </select>
      {known.length > 1 && (
        <>
          <span class="wb-faint">against</span>
          <select
            aria-label="Baseline"
            value={baseline}
            onChange={({ currentTarget: { value } }) => choose(value ? [value, ...rest] : [])}
          >
            <option value="">nothing</option>
            {options([experiment])}
          </select>
        </>
      )}
      {rest.map((id) => (
        <button
          key={id}
          class="wb-chip"
          title="Take this column away"
          onClick={() => choose(others.filter((each) => each !== id))}
        >
          <span>{known.find((each) => each.id === id)?.name}</span> <Icon name="close" />
        </button>
      ))}
      {baseline && others.length < Math.min(MOST_OTHERS, known.length - 1) && (
        <select
          aria-label="Show another experiment"
          value=""
          onChange={({ currentTarget: { value } }) => choose([...others, value])}
        >
          <option value="">and…</option>
          {options([experiment, ...others])}
        </select>
      )}
      <span class="wb-grow" />
      <Switch
        label="What to show"
        value={session.experiments.value.part}
        onChange={(part) => move(session, { part })}
        options={[
          ["cases", "Cases"],
          ["plot", "Plot"],
        ]}
      />
    </div>
  );
}
