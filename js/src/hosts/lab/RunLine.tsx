import { useLayoutEffect, useRef, useState } from "preact/hooks";
import * as format from "../../model/format";
import { Icon } from "../../views/Icon";
import { Tool } from "./parts";
import type { ListedRun } from "./protocol";
import { fileName } from "./runs";

interface Props {
  run: ListedRun;
  current: boolean;
  onOpen(): void;
  /** Resolves to whether it worked. */
  onRename(name: string): Promise<boolean>;
  onDelete(): void;
}

type Mode = "show" | "rename" | "delete";

export function RunLine({ run, current, onOpen, onRename, onDelete }: Props) {
  const [mode, setMode] = useState<Mode | null>(null);
  const line = useRef<HTMLDivElement>(null);
  // Each mode replaces the element that had the focus.
  useLayoutEffect(() => {
    const first = mode && line.current?.querySelector<HTMLElement>("[data-first]");
    first?.focus();
    if (first instanceof HTMLInputElement) first.select();
  }, [mode]);
  const running = run.status === "running";
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Escape" && mode && mode !== "show") setMode("show");
    else if (event.target instanceof HTMLInputElement) return;
    else if (event.key === "F2") setMode("rename");
    else if (event.key === "Delete" && !running) setMode("delete");
    else return;
    event.preventDefault();
  };
  const submit = async (event: SubmitEvent) => {
    event.preventDefault();
    const name = String(new FormData(event.currentTarget as HTMLFormElement).get("name"));
    if (name === run.name || (await onRename(name))) setMode("show");
  };
  const cancel = (
    <button type="button" class="wb-button" data-first onClick={() => setMode("show")}>
      Cancel
    </button>
  );

  return (
    <div ref={line} class="wb-run" role="group" aria-label={run.name} onKeyDown={onKeyDown}>
      {mode === "rename" ? (
        <form class="wb-run-form" onSubmit={submit}>
          <input name="name" aria-label="New name" defaultValue={run.name} data-first />
          <button class="wb-button">Rename</button>
          {cancel}
        </form>
      ) : mode === "delete" ? (
        <div class="wb-run-form" role="alertdialog" aria-label={`Delete ${run.name} for good?`}>
          <span>
            Delete <b>{run.name}</b> for good?
          </span>
          <button class="wb-button wb-danger" onClick={onDelete}>
            Delete
          </button>
          {cancel}
        </div>
      ) : (
        <>
          <button class="wb-run-open" aria-current={current} data-first onClick={onOpen}>
            <Facts run={run} />
          </button>
          <span class="wb-run-tools">
            <Tool
              icon="rename"
              label="Rename"
              hint="Rename (F2)"
              onClick={() => setMode("rename")}
            />
            <Tool
              icon="remove"
              label="Delete"
              hint={running ? "A run can’t be deleted while it is being written" : "Delete (Del)"}
              disabled={running}
              onClick={() => setMode("delete")}
            />
          </span>
        </>
      )}
    </div>
  );
}

function Facts({ run }: { run: ListedRun }) {
  const { status, spans, errors, input_tokens, output_tokens, cost_usd } = run;
  return (
    <>
      <span class="wb-run-title">
        <span class="wb-run-mark" data-status={status}>
          {status === "running" ? (
            <span class="wb-dot" />
          ) : (
            <Icon name={status === "finished" ? "ok" : status} label={status} />
          )}
        </span>
        <strong class="wb-name" title={run.name}>
          {run.name}
        </strong>
        {status !== "finished" && <span class="wb-tag">{status}</span>}
        <span class="wb-run-origin wb-clip" title={run.origin}>
          {fileName(run.origin)}
        </span>
      </span>
      <span class="wb-run-facts">
        <span>{when(run.started_at)}</span>
        <span>
          {run.duration_ms !== null && format.duration(run.duration_ms, run.duration_is_minimum)}
        </span>
        <span>{!!spans && format.plural(spans, "span")}</span>
        <span class="wb-errors">{!!errors && format.plural(errors, "error")}</span>
        <span>{input_tokens !== null && format.tokens(input_tokens, output_tokens)}</span>
        <span>
          {cost_usd !== null && `${run.unpriced_calls ? "≥ " : ""}${format.cost(cost_usd)}`}
        </span>
      </span>
      {run.problem && <span class="wb-run-problem wb-errors">{run.problem}</span>}
    </>
  );
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

function when(ms: number): string {
  const today = new Date(ms).toDateString() === new Date().toDateString();
  return today ? clock.format(ms) : format.dateAndTime(ms);
}
