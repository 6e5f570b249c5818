import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Tool } from "./parts";
import { RunFacts, type RunProps } from "./RunFacts";

interface Props extends RunProps {
  current: boolean;
  onOpen(): void;
  /** Resolves to whether it worked. */
  onRename(name: string): Promise<boolean>;
  onDelete(): void;
}

type Mode = "show" | "rename" | "delete";

export function RunLine({ current, onOpen, onRename, onDelete, ...shown }: Props) {
  const { run } = shown;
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
            <RunFacts {...shown} />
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
