import { useEffect, useRef, useState } from "preact/hooks";
import * as format from "../model/format";
import type { AnnotationRow, Request } from "../protocol";
import { useAsking, useSession } from "./context";
import { useDiscard, useDraft, useDrafted } from "./drafts";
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
  const drafts = { note: `note ${span}`, score: `score ${span}` };
  const [form, setForm] = useState(useDrafted(drafts));
  const discard = useDiscard();
  const saving = useSaving();

  const annotate = (name: string | null, value: string, text: string, then?: () => void) =>
    saving.save({ type: "annotate", run, span, name, value, text }, then);
  const remove = (id: string) => saving.save({ type: "remove_annotation", run, id });
  const verdict = rows.find((row) => row.name === VERDICT && row.source === "human");
  const close = () => {
    if (form) discard(drafts[form]);
    setForm(null);
  };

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
              onClick={() => (form === kind ? close() : setForm(kind))}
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
          draft={drafts[form]}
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
        <Line key={row.id} row={row} onRemove={host.readOnly ? undefined : () => remove(row.id)} />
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

function Line({ row, onRemove }: { row: AnnotationRow; onRemove?(): void }) {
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
      {onRemove && (
        <button
          class="wb-button wb-quiet"
          aria-label={row.name === null ? "Remove the note" : `Remove the score ${row.name}`}
          onClick={(event) => event.detail < 2 && onRemove()}
        >
          <Icon name="close" />
        </button>
      )}
    </div>
  );
}

interface FormProps {
  kind: "note" | "score";
  draft: string;
  busy: boolean;
  onSave(name: string | null, value: string, text: string): void;
  onCancel(): void;
}

function Form({ kind, draft, busy, onSave, onCancel }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const [typed, setTyped] = useDraft(draft, { name: "", value: "", text: "" });
  // A draft that comes back must not take the focus from the list that led to it.
  const isNew = !Object.values(typed).some(Boolean);
  useEffect(() => {
    if (isNew) form.current?.querySelector<HTMLElement>("input, textarea")?.focus();
  }, []);
  const box = (name: keyof typeof typed) => ({
    value: typed[name],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      setTyped({ ...typed, [name]: currentTarget.value }),
  });
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    onSave(kind === "score" ? typed.name : null, typed.value, typed.text);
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
          <input {...box("name")} aria-label="Name" placeholder="Name" required />
          <input {...box("value")} aria-label="Value" placeholder="Number or label" required />
          <input {...box("text")} aria-label="Comment" placeholder="Comment, if any" />
        </>
      ) : (
        <textarea {...box("text")} aria-label="Note" placeholder="Note" rows={2} required />
      )}
      <button class="wb-button" type="submit" disabled={busy}>
        Save
      </button>
    </form>
  );
}
