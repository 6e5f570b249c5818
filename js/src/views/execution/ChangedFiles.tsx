import { useState } from "preact/hooks";
import * as format from "../../model/format";
import type { FilePreview } from "../../protocol";
import { CommandStatus } from "../commands";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { useLookup } from "../lookup";
import { Section, Some } from "../parts";

type Fields = Record<string, unknown>;

interface Props {
  span: string;
  /** The command's id in its workspace. */
  command: string;
}

export function ChangedFiles(props: Props & { files: Fields[]; count: number }) {
  const { files, count, span, command } = props;
  const shown = files.filter((file) => typeof file.path === "string");
  if (!count) return null;
  return (
    <Section title="Changed files" count={count}>
      <div class="wb-changed-files">
        <Some of={shown} step={10}>
          {(file) => <File key={file.path} file={file} span={span} command={command} />}
        </Some>
      </div>
      {count > shown.length && (
        <p class="wb-note">{format.number(count - shown.length)} more are in the result.</p>
      )}
    </Section>
  );
}

/** One that was promoted leads to its artifact. Any other is read from the workspace. */
function File({ file, span, command }: Props & { file: Fields }) {
  const session = useSession();
  const [open, setOpen] = useState(false);
  const { size, promoted, deleted, skipped } = file;
  const path = String(file.path);
  const { run } = session.connection;
  const versions = promoted && session.offers("artifacts") ? run?.bySpan.versions.get(span) : [];
  const artifact = versions?.find(({ name }) => name.slice(name.indexOf("/") + 1) === path);
  const readable = !deleted && !skipped && !session.host.readOnly;
  const follow = () => {
    if (!artifact) return setOpen(!open);
    const { name } = artifact;
    session.showArtifact({ name, index: run?.artifacts.get(name)?.indexOf(artifact) ?? null });
  };
  return (
    <div data-change={deleted ? "deleted" : skipped ? "skipped" : "written"}>
      <Icon name={deleted ? "close" : skipped ? "warning" : "artifacts"} />
      <code>
        {artifact || readable ? (
          <button class="wb-link" aria-expanded={artifact ? undefined : open} onClick={follow}>
            {path}
          </button>
        ) : (
          path
        )}
      </code>
      {promoted === true && <span class="wb-tag">promoted</span>}
      <span class="wb-note">
        {deleted ? "deleted" : typeof size === "number" ? format.bytes(size) : "skipped"}
      </span>
      {typeof skipped === "string" && <p class="wb-note">{skipped}</p>}
      {open && <Preview command={command} path={path} />}
    </div>
  );
}

function Preview({ command, path }: { command: string; path: string }) {
  const reading = useLookup<FilePreview>({ type: "command.file", command, path });
  const { text, picture, cut } = reading.result ?? {};
  return (
    <div class="wb-file-preview" role="group" aria-label={`Content of ${path}`} tabIndex={0}>
      <CommandStatus of={reading} doing="Reading" />
      {picture && <img src={picture} alt={path} />}
      {text && <pre>{text}</pre>}
      {text === "" && <span class="wb-note">It is empty.</span>}
      {cut && <span class="wb-note">This is only its start. Promote it, to see all of it.</span>}
    </div>
  );
}
