import * as format from "../model/format";
import type { RunModel } from "../model/run";
import type { FindingRow } from "../protocol";
import { Annotations } from "./Annotations";
import { useSession } from "./context";
import { Icon, type IconName } from "./Icon";
import { useLatest } from "./latest";
import { Progress, Some } from "./parts";

const ICONS: Record<string, IconName> = {
  error: "error",
  repeated_call: "history",
  growing_context: "llm",
  spoiled_cache: "llm",
  critical_path: "spans",
};
const LEAST_PAUSE_MS = 1000;

interface Toggle {
  open: boolean;
  onToggle(): void;
}

export function FindingsButton({ open, onToggle }: Toggle) {
  return (
    <button class="wb-button wb-findings-button" aria-expanded={open} onClick={onToggle}>
      <Icon name="chevron" /> Findings
    </button>
  );
}

/** What is worth a look in the run, and the run's own scores and notes. */
export function Findings({ run }: { run: RunModel }) {
  const request = { type: "findings", run: run.head.run?.id ?? "" } as const;
  // They take longer to work out in a larger run.
  const pause = Math.max(LEAST_PAUSE_MS, run.tree.nodes.size / 2);
  const asking = useLatest(request, run.head.last_seq, pause);
  const found = asking.answer?.type === "findings" ? asking.answer : null;
  return (
    <section class="wb-findings" aria-label="Findings">
      <Progress of={asking} />
      {found?.count === 0 && (
        <span class="wb-note">No errors, repeated calls or growing prompts were found.</span>
      )}
      <Some of={found?.rows ?? []} step={20}>
        {(row) => <Item key={`${row.kind} ${row.span}`} row={row} />}
      </Some>
      {found && found.count > found.rows.length && (
        <span class="wb-note">run.findings() has all {format.number(found.count)}.</span>
      )}
      <div class="wb-run-notes">
        <span class="wb-faint">This run</span>
        <Annotations span={null} />
      </div>
    </section>
  );
}

function Item({ row }: { row: FindingRow }) {
  const session = useSession();
  const at = row.spans.indexOf(session.span.value ?? "");
  const next = () => session.showSpan(row.spans.at((at + 1) % row.spans.length) ?? "");
  return (
    <div class="wb-finding">
      <button onClick={() => session.showSpan(row.span)}>
        <Icon name={row.recovered ? "warning" : (ICONS[row.kind] ?? "step")} />
        <span class="wb-text">
          {row.title} <span class="wb-faint">{row.detail}</span>
        </span>
        {row.duration_ms !== null && <span class="wb-tag">{format.duration(row.duration_ms)}</span>}
      </button>
      {row.spans.length > 1 && (
        <button class="wb-link" title="Select the next of its spans" onClick={next}>
          {at >= 0 ? `${at + 1} of ${row.spans.length}` : `${row.spans.length} spans`}
          <Icon name="forward" />
        </button>
      )}
    </div>
  );
}
