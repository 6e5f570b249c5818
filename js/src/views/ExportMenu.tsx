import { useEffect, useRef, useState } from "preact/hooks";
import type { ExportRequest, RunRow } from "../protocol";
import { decoded, save } from "./artifacts/Download";
import { useAsking } from "./context";
import { Icon } from "./Icon";
import { Progress } from "./parts";

const FORMATS: [ExportRequest["suffix"], string, string][] = [
  [".wbrun", "Bundle", "To open or replay in Workbench"],
  [".html", "Web page", "To read in any browser"],
  [".otlp.json", "OTLP", "The spans, for other tracing tools"],
];

/** A run may be named anything, and a file may not. */
const stemOf = ({ name }: RunRow) =>
  name
    .replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "-")
    .slice(0, 60)
    .replace(/^-+|-+$/g, "") || "run";

/** The button, and under the header the formats that it offers. */
export function ExportMenu({ run }: { run: RunRow }) {
  const [open, setOpen] = useState(false);
  const [file, setFile] = useState("");
  const button = useRef<HTMLButtonElement>(null);
  const asking = useAsking();
  const { answer } = asking;
  useEffect(() => {
    if (answer?.type === "file") save(file, decoded(answer.data));
  }, [answer]);
  const choose = (suffix: ExportRequest["suffix"]) => {
    if (asking.waiting) return;
    setFile(stemOf(run) + suffix);
    asking.ask({ type: "export", run: run.id, suffix });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || !open) return;
    event.stopPropagation();
    button.current?.focus();
    setOpen(false);
  };
  return (
    <>
      <button
        ref={button}
        class="wb-button"
        aria-label="Export"
        title="Export this run to a file"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        onKeyDown={onKeyDown}
      >
        <Icon name="export" /> <span class="wb-header-word">Export</span>
      </button>
      {open && (
        <div class="wb-export wb-chips" role="group" aria-label="Formats" onKeyDown={onKeyDown}>
          {FORMATS.map(([suffix, title, purpose]) => (
            <button key={suffix} class="wb-button" title={purpose} onClick={() => choose(suffix)}>
              {title} <span class="wb-faint">{suffix}</span>
            </button>
          ))}
          <Progress of={asking} />
          <span class="wb-note wb-text" role="status">
            {answer?.type === "file" && `Downloaded ${file}.`}
            {!answer && !asking.waiting && "It holds the prompts and results, redacted."}
          </span>
        </div>
      )}
    </>
  );
}
