import { bounds, figure, percent, signed } from "../../model/experiments";
import * as format from "../../model/format";
import type { ExperimentColumn, ExperimentTable, ScoreRow } from "../../protocol";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { move } from "./navigation";

/** Scores by experiments: each mean, and whether its change could be noise. */
export function Summary({ table }: { table: ExperimentTable }) {
  const session = useSession();
  const { columns, notes } = table;
  const names = [...new Set(columns.flatMap(({ scores }) => scores.map(({ name }) => name)))];
  return (
    <section class="wb-summary" aria-label="Scores" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <td />
            {columns.map((column) => (
              <th key={column.id} scope="col">
                <Heading of={column} isBaseline={column.id === table.others[0]} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {names.map((name) => (
            <tr key={name}>
              <th scope="row">
                <button
                  title="Show this score for each case"
                  aria-pressed={name === table.score}
                  disabled={names.length < 2}
                  onClick={() => move(session, { score: name })}
                >
                  {name}
                </button>
              </th>
              {columns.map(({ id, scores }) => (
                <td key={id}>
                  <Mean of={scores.find((each) => each.name === name)} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {notes.map((note) => (
        <p class="wb-note wb-text">{note}</p>
      ))}
    </section>
  );
}

function Heading({ of, isBaseline }: { of: ExperimentColumn; isBaseline: boolean }) {
  const { done, total, failed, cost_usd: cost, saved_usd: saved } = of;
  const trials = format.plural(total, "trial");
  return (
    <div class="wb-line">
      <b>{of.name}</b>
      {isBaseline && <span class="wb-tag">baseline</span>}
      <span class="wb-note">
        {of.is_running && <Icon name="running" label="Running" />}{" "}
        {done < total ? `${format.number(done)} of ${trials}` : trials}
        {done < total && !of.is_running && ", stopped"}
      </span>
      {failed > 0 && <span class="wb-note wb-worse">{format.number(failed)} raised</span>}
      {cost === null && <span class="wb-note">cost unknown</span>}
      {cost !== null && cost + saved > 0 && <span class="wb-note">{format.cost(cost)}</span>}
      {saved > 0 && <span class="wb-note">cache saved {format.cost(saved)}</span>}
    </div>
  );
}

function Mean({ of }: { of?: ScoreRow }) {
  if (!of) return <span class="wb-note">not scored</span>;
  const { mean, change, agreement, errors } = of;
  const hasMoved = !!change && change.better + change.worse > 0;
  const tone = !change || change.is_noise ? "" : change.delta.value > 0 ? "wb-better" : "wb-worse";
  const within = (range: string) => range && ` (${range})`;
  return (
    <>
      <div class="wb-line">
        {mean ? <b>{figure(mean.value)}</b> : !errors && <span class="wb-note">labels</span>}
        {mean && bounds(mean) && <span class="wb-note">95%: {bounds(mean)}</span>}
        {errors > 0 && (
          <span class="wb-note wb-worse">the scorer raised {format.plural(errors, "time")}</span>
        )}
        {change && <span class={tone}>{change.verdict}</span>}
        {change?.shared && (
          <span class="wb-note">On the {format.plural(change.shared, "case")} that both have.</span>
        )}
      </div>
      {hasMoved && (
        <div class="wb-note" title="On the cases that both have, with its 95% interval">
          {signed(change.delta.value)}
          {within(bounds(change.delta, signed))}: {format.number(change.better)} better,{" "}
          {format.number(change.worse)} worse
        </div>
      )}
      {agreement && (
        <div class="wb-note">
          Agrees with {percent(agreement.share.value)}
          {within(bounds(agreement.share, percent))} of {format.plural(agreement.labels, "label")}
          {agreement.kappa !== null && `, kappa ${figure(+agreement.kappa.toFixed(2))}`}
        </div>
      )}
    </>
  );
}
