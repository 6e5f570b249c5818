import { useEffect, useRef, useState } from "preact/hooks";
import * as format from "../model/format";
import type { AnnotationRow, Request } from "../protocol";
import { useAsking, useSession } from "./context";
import { Icon } from "./Icon";
import { useLatest } from "./latest";
import { Progress } from "./parts";

const VERDICT = "good";

/** The scores and notes of a span or, with `span` null, of the run, and the means to add more. */
export function Annotations({ span }: { span: string | null }) {
  const { connection, host } = useSession();
  const head = connection.run?.head;
  const run = head?.run?.id ?? "";
  const revision = head?.annotations ?? "";
  const { answer } = useLatest(revision ? { type: "annotations", run, span } : null, revision);
  const listed = revision && answer?.type === "annotations" ? answer : null;
  const rows = listed?.rows ?? [];
  const [form, setForm] = useState<"note" | "score" | null>(null);
  const saving = useSaving();

  const annotate = (name: string | null, value: string, text: string, then?: () => void) =>
    saving.save({ type: "annotate", run, span, name, value, text }, then);
  const remove = (id: string) => saving.save({ type: "remove_annotation", run, id });
  const verdict = rows.find((row) => row.name === VERDICT && row.source === "human");
  const close = () => setForm(null);

  return (
    <div class="wb-annotations" role="group" aria-label="Scores and notes">
      {!connection.lost.value && !host.readOnly && (
        <div class="wb-chips">
          {[true, false].map((good) => (
            <button
              class="wb-chip"
              aria-pressed={verdict?.value === good}
              title={`Sets the score “${VERDICT}” to ${good}`}
              onClick={() =>
                verdict?.value === good ? remove(verdict.id) : annotate(VERDICT, `${good}`, "")
              }
            >
              {good ? "Good" : "Bad"}
            </button>
          ))}
          {(["score", "note"] as const).map((kind) => (
            <button
              class="wb-chip"
              aria-expanded={form === kind}
              aria-label={`Add a ${kind}`}
              onClick={() => setForm(form === kind ? null : kind)}
            >
              + {kind}
            </button>
          ))}
        </div>
      )}
      {form && (
        <Form
          key={form}
          kind={form}
          busy={saving.waiting}
          onSave={(name, value, text) => annotate(name, value, text, close)}
          onCancel={close}
        />
      )}
      <Progress of={saving} />
      {revision && answer?.type === "refusal" && <span class="wb-note">{answer.message}</span>}
      {listed && listed.count > rows.length && (
        <span class="wb-note">
          The newest {rows.length} of {format.number(listed.count)}:
        </span>
      )}
      {rows.map((row) => (
        <Line key={row.id} row={row} onRemove={() => remove(row.id)} />
      ))}
    </div>
  );
}

/** One change at a time, so that a double click saves once. */
function useSaving() {
  const asking = useAsking();
  const [after, setAfter] = useState<{ then?: () => void }>({});
  useEffect(() => {
    if (asking.answer?.type === "done") after.then?.();
  }, [asking.answer]);
  const save = (request: Request["ask"], then?: () => void) => {
    if (asking.waiting) return;
    setAfter({ then });
    asking.ask(request);
  };
  return { ...asking, save };
}

function Line({ row, onRemove }: { row: AnnotationRow; onRemove(): void }) {
  const value = typeof row.value === "number" ? +row.value.toPrecision(10) : row.value;
  return (
    <div class="wb-annotation">
      <span class="wb-text">
        {row.name !== null && (
          <>
            {row.name} <b>{String(value)}</b>{" "}
          </>
        )}
        {row.text}
      </span>
      <span class="wb-tag" title={format.dateAndTime(row.time)}>
        {row.source === "human" ? "person" : "code"}
      </span>
      <button
        class="wb-button wb-quiet"
        aria-label={row.name === null ? "Remove the note" : `Remove the score ${row.name}`}
        onClick={onRemove}
      >
        <Icon name="close" />
      </button>
    </div>
  );
}

interface FormProps {
  kind: "note" | "score";
  busy: boolean;
  onSave(name: string | null, value: string, text: string): void;
  onCancel(): void;
}

function Form({ kind, busy, onSave, onCancel }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>("input, textarea")?.focus(), []);
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const fields = new FormData(form.current ?? undefined);
    const field = (name: string) => String(fields.get(name) ?? "");
    onSave(kind === "score" ? field("name") : null, field("value"), field("text"));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    // The notebook would take these keys as its own shortcuts.
    event.stopPropagation();
    if (event.key === "Escape") onCancel();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.current?.requestSubmit();
  };
  return (
    <form ref={form} class="wb-annotate" onSubmit={onSubmit} onKeyDown={onKeyDown}>
      {kind === "score" ? (
        <>
          <input name="name" aria-label="Name" placeholder="Name" required />
          <input name="value" aria-label="Value" placeholder="Number or label" required />
          <input name="text" aria-label="Comment" placeholder="Comment, if any" />
        </>
      ) : (
        <textarea name="text" aria-label="Note" placeholder="Note" rows={2} required />
      )}
      <button class="wb-button" type="submit" disabled={busy}>
        Save
      </button>
    </form>
  );
}
