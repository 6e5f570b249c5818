import { bounds, figure } from "../../model/experiments";
import * as format from "../../model/format";
import type { CostPoint, ExperimentTable } from "../../protocol";
import { useSession } from "../context";
import { useLatest } from "../latest";
import { Empty, Progress } from "../parts";
import { move } from "./navigation";

/** Each answer reads many experiments. */
const PAUSE_MS = 300;

export function CostPlot({ table }: { table: ExperimentTable }) {
  const { score, columns } = table;
  const progress = columns.map(({ done, total }) => Math.floor((10 * done) / total));
  const version = `${score} ${progress} ${table.known.length}`;
  const asking = useLatest(score === null ? null : { type: "costs", score }, version, PAUSE_MS);
  const costs = asking.answer?.type === "costs" ? asking.answer : null;
  if (score !== null && !costs) return <Progress of={asking} />;
  if (!costs?.points.length) {
    return <Empty icon="experiments" title="No experiment has both a score and a known cost" />;
  }
  return (
    <figure class="wb-cost-plot">
      <figcaption class="wb-note">
        <b>{score}</b>, with its 95% interval, against what a trial costs without the cache.{" "}
        {costs.left_out > 0 && `${format.number(costs.left_out)} lack the score or a price.`}
      </figcaption>
      <Points points={costs.points} table={table} />
    </figure>
  );
}

/** Round values that cover a range. */
function ticks(low: number, high: number): number[] {
  const rough = (high - low || 1) / 3;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step - 1e-9) - first);
  return Array.from({ length: count + 1 }, (_, at) => +((first + at) * step).toPrecision(10));
}

function Points({ points, table }: { points: CostPoint[]; table: ExperimentTable }) {
  const session = useSession();
  const ends = points.flatMap(({ mean }) => [mean.low ?? mean.value, mean.high ?? mean.value]);
  const xs = ticks(0, Math.max(...points.map((each) => each.cost_usd)));
  const ys = ticks(Math.min(0, ...ends), Math.max(...ends));
  const share = (value: number, [first = 0, ...rest]: number[]) =>
    (100 * (value - first)) / ((rest.at(-1) ?? 1) - first);
  const x = (cost: number) => `${share(cost, xs)}%`;
  const y = (score: number) => `${100 - share(score, ys)}%`;
  return (
    <svg role="group" aria-label="Score against cost">
      {ys.map((tick) => (
        <g aria-hidden>
          <line x2="100%" y1={y(tick)} y2={y(tick)} />
          <text x={-8} y={y(tick)} dy={4} text-anchor="end">
            {figure(tick)}
          </text>
        </g>
      ))}
      {xs.map((tick) => (
        <text aria-hidden x={x(tick)} y="100%" dy={18} text-anchor="middle">
          ${tick}
        </text>
      ))}
      {points.toReversed().map(({ experiment: { id, name }, cost_usd: cost, mean }) => {
        const isShown = table.columns.some((column) => column.id === id);
        const side = share(cost, xs) > 60 ? -1 : 1;
        const isBaseline = id === table.others[0];
        return (
          <g
            key={id}
            class="wb-point"
            role="img"
            data-shown={isShown}
            onClick={() => id !== table.experiment && move(session, { experiment: id })}
          >
            <title>{`${name}: ${figure(mean.value)} (${bounds(mean) || "one case"}), ${format.cost(cost)} a trial`}</title>
            <line
              x1={x(cost)}
              x2={x(cost)}
              y1={y(mean.low ?? mean.value)}
              y2={y(mean.high ?? mean.value)}
            />
            <circle cx={x(cost)} cy={y(mean.value)} r={5} />
            {(isShown || points.length <= 8) && (
              <text
                x={x(cost)}
                y={y(mean.value)}
                dx={10 * side}
                dy={isBaseline ? 13 : -3}
                text-anchor={side < 0 ? "end" : "start"}
              >
                {name.length > 24 ? `${name.slice(0, 23)}…` : name}
              </text>
            )}
          </g>
        );
      })}
    </svg>
  );
}
