import { useMemo } from "preact/hooks";
import * as format from "../../model/format";
import { Icon } from "../../views/Icon";
import { Count, Some } from "../../views/parts";
import type { ListedRun } from "./protocol";
import { tally } from "./query";
import type { Querying } from "./RunFilters";
import type { RunList } from "./runs";

/** The failures among `runs`, grouped by their cause. Choosing one keeps only its runs. */
export function Causes(props: Querying & { list: RunList; runs: ListedRun[] }) {
  const { list, runs, query, onChange } = props;
  const causes = useMemo(() => tally(runs, ({ cause }) => (cause ? [cause] : [])), [runs]);
  const failures = causes.reduce((sum, [, count]) => sum + count, 0);
  if (failures === 0 && !query.cause) return null;
  const open = list.causesOpen.value ?? query.outcome === "failed";
  const chosen = causes.find(([cause]) => cause === query.cause) ?? [query.cause, 0];
  const line = ([cause, count]: [string, number]) => (
    <button
      key={cause}
      class="wb-cause"
      title={cause}
      aria-pressed={cause === query.cause}
      onClick={() => onChange({ cause: cause === query.cause ? "" : cause })}
    >
      <Count of={count} /> <span>{cause}</span>
      {cause === query.cause && <Icon name="close" />}
    </button>
  );
  return (
    <div class="wb-causes" role="group" aria-label="Failures by cause">
      <button aria-expanded={open} onClick={() => (list.causesOpen.value = !open)}>
        <Icon name="chevron" /> <b class="wb-errors">{format.plural(failures, "failure")}</b>,{" "}
        {format.plural(causes.length, "cause")}
      </button>
      {query.cause && (!open || chosen[1] === 0) && line(chosen)}
      {open && (
        <div>
          <Some of={causes} step={20}>
            {line}
          </Some>
        </div>
      )}
    </div>
  );
}
