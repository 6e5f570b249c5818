import * as format from "../../model/format";
import type { CaseCell, CaseRow, ExperimentTable } from "../../protocol";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { List } from "../List";
import { Empty, NoMatch } from "../parts";
import { move } from "./navigation";

/** The peer sends no more than this. */
const MOST_ROWS = 5000;
/** The id of a run, or of a case that was given none, says less than its input. */
const HASH = /^(?=.*[a-f])([0-9a-f]{12}|[0-9a-f]{16})(-\d+)?$/;

export function CaseList({ table: { rows, columns, count } }: { table: ExperimentTable }) {
  const session = useSession();
  const place = session.experiments.value;
  if (rows.length === 0) {
    return session.query.value ? <NoMatch /> : <Empty icon="experiments" title="No trial yet" />;
  }
  return (
    <div class="wb-cases">
      <div class="wb-case-heads" aria-hidden>
        <span class="wb-case-name">{format.plural(count, "case")}</span>
        {columns.map(({ id, name }, at) => (
          <span key={id} class="wb-case-cell" title={name}>
            <span class="wb-clip">{at === 0 && columns.length > 1 ? "baseline" : name}</span>
          </span>
        ))}
      </div>
      <List
        label="Cases"
        items={rows}
        keyOf={(row) => row.id}
        selected={place.case}
        onSelect={(row) => move(session, { case: row?.id ?? null })}
      >
        {(row) => (
          <>
            <span class="wb-case-name">
              <span class="wb-clip" title={row.id}>
                {HASH.test(row.id) ? row.input : row.id}
              </span>
              {!HASH.test(row.id) && <span class="wb-aside">{row.input}</span>}
              <Change of={row} />
            </span>
            {row.cells.map((cell) => (
              <span class="wb-case-cell">{cell ? <Cell of={cell} /> : "–"}</span>
            ))}
          </>
        )}
      </List>
      {count > rows.length && (
        <p class="wb-note wb-more-cases">
          The first {format.number(rows.length)}.{" "}
          {rows.length < MOST_ROWS ? (
            <button class="wb-link" onClick={() => move(session, { limit: rows.length * 5 })}>
              Show more
            </button>
          ) : (
            "The filter finds the rest."
          )}
        </p>
      )}
    </div>
  );
}

function Change({ of: { change, scores } }: { of: CaseRow }) {
  if (!change) return null;
  const title =
    change === "changed"
      ? "Its input or expected output is another, so it is not compared"
      : `In ${scores.join(", ")}`;
  return (
    <span class={`wb-tag wb-${change === "changed" ? "faint" : change}`} title={title}>
      {change}
    </span>
  );
}

export function Passed({ is }: { is: boolean }) {
  return <Icon name={is ? "ok" : "error"} label={is ? "passed" : "did not pass"} />;
}

function Cell({ of: { score, passed, failed, text } }: { of: CaseCell }) {
  return (
    <>
      {failed ? <Icon name="warning" label="raised" /> : passed !== null && <Passed is={passed} />}
      {score && <span class="wb-clip">{score}</span>}
      <span class="wb-aside">{text}</span>
    </>
  );
}
