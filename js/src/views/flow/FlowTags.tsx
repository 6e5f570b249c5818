import type { SpanNode } from "../../model/tree";
import type { SpanRow } from "../../protocol";
import { HELPER, marksOf, planOf, scoreFormat } from "./marks";

/** For a row of the span tree: its route, its try, its score, or how its loop ended. */
export function FlowTags({ node, row }: { node: SpanNode; row: SpanRow }) {
  if (!row.flow) return null;
  const marks = marksOf(row);
  const routes = node.above && marks.step !== HELPER ? planOf(node.above)?.steps : undefined;
  const route = routes?.[marks.step ?? -1]?.route;
  const others = routes?.filter((_, at) => at !== marks.step).map((other) => other.route);
  const scoreText = scoreFormat([marks.score, node.above ? planOf(node.above)?.goal : undefined]);
  const tags = [
    marks.attempt > 1 && `try ${marks.attempt}`,
    marks.skipped && "skipped",
    marks.timedOut && "timed out",
    marks.score !== undefined && `score ${scoreText(marks.score)}`,
    marks.passed && "passed",
    marks.exitReason,
  ];
  return (
    <span class="wb-row-tags">
      {route && (
        <span class="wb-tag wb-flow-tag" title={`Not taken: ${others?.join(", ") || "none"}`}>
          route {route}
        </span>
      )}
      {tags.filter(Boolean).map((tag) => (
        <span class="wb-tag">{tag}</span>
      ))}
    </span>
  );
}
