import type { SpanNode } from "../../model/tree";
import { useSession } from "../context";
import type { Vertex } from "./graph";
import { marksOf, scoreFormat } from "./marks";

const MOST_BARS = 24;
const MOST_SLOTS = 8;

/** A bar for each iteration of a loop, and an empty slot for each that it still may run. */
export function Scores({ loop, span }: { loop: Vertex; span?: SpanNode }) {
  const session = useSession();
  const { goal, limit = 0 } = loop.plan;
  const shown = loop.iterations.slice(-MOST_BARS);
  const scores = shown.flatMap((node) => marksOf(node.row).score ?? []);
  const [low, high] = [Math.min(0, goal ?? 0, ...scores), Math.max(1, goal ?? 1, ...scores)];
  const scoreText = scoreFormat([goal, ...scores]);
  const digits = Math.max(...[goal ?? 0, ...scores].map((score) => scoreText(score).length));
  const height = (score: number) => `${(100 * (score - low)) / (high - low)}%`;
  const best = span && marksOf(span.row).best;
  const slots = Math.max(0, Math.min(limit, MOST_SLOTS) - loop.iterations.length);
  return (
    <div
      class="wb-laps"
      role="group"
      aria-label="Score per iteration"
      style={{ "--digits": digits }}
    >
      {goal !== undefined && (
        <span class="wb-laps-plot" aria-hidden>
          <span class="wb-laps-goal" style={{ bottom: height(goal) }}>
            <span>goal {scoreText(goal)}</span>
          </span>
        </span>
      )}
      {shown.map((node) => {
        const { iteration, score, passed, feedback } = marksOf(node.row);
        const status = session.connection.status(node.row);
        const verdict = status !== "ok" ? status : passed ? "passed" : "not passed";
        const words = [
          `Iteration ${iteration}: ${verdict}`,
          score !== undefined && `score ${scoreText(score)}`,
          iteration === best && "the best",
        ];
        const label = words.filter(Boolean).join(", ");
        const sign = status === "running" ? "…" : passed ? "✓" : "✕";
        return (
          <button
            key={node.row.id}
            class="wb-lap"
            aria-label={label}
            aria-pressed={node === loop.iteration}
            title={feedback ? `${label}\n${feedback}` : label}
            data-verdict={verdict}
            data-best={iteration === best}
            onClick={() => session.selectSpan(node.row.id)}
          >
            <span class="wb-lap-room">
              <span style={{ height: height(score ?? (passed ? high : low)) }}>
                <span>{score === undefined ? sign : scoreText(score)}</span>
              </span>
            </span>
            <span>
              {iteration}
              {passed ? " ✓" : iteration === best && " ★"}
            </span>
          </button>
        );
      })}
      {Array.from({ length: slots }, (_, at) => (
        <span class="wb-lap wb-lap-slot" aria-hidden>
          <span class="wb-lap-room" />
          <span>{loop.iterations.length + at + 1}</span>
        </span>
      ))}
    </div>
  );
}
