import { useLayoutEffect, useRef } from "preact/hooks";
import { isRecord, markerOf } from "../../model/values";
import type { SpanDetail, SpanRow } from "../../protocol";
import { CommandStatus, useCommand } from "../commands";
import { useSession } from "../context";
import { Icon, type IconName } from "../Icon";
import { ChangedFiles } from "./ChangedFiles";
import { transcript } from "./terminal";

type Fields = Record<string, unknown>;

interface Props {
  span: SpanRow;
  detail: SpanDetail;
}

const fields = (value: unknown): Fields => (isRecord(value) ? value : {});
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const text = (value: unknown) =>
  typeof value === "string" ? value : value ? `${markerOf(value)?.preview ?? ""}…` : "";

export function isCommand(detail: SpanDetail): boolean {
  return fields(detail.attributes)["workbench.tool"] === "workspace.exec";
}

/** A command of an execution workspace: its text, its output as it comes, and how it ended. */
export function CommandPane({ span, detail }: Props) {
  const { connection } = useSession();
  const attributes = fields(detail.attributes);
  const outcome = fields(attributes["workbench.command.outcome"]);
  const { command, cwd } = fields(detail.input);
  const running = connection.status(span) === "running" && !outcome.status;
  return (
    <>
      <div class="wb-terminal">
        <pre class="wb-terminal-command" tabIndex={0} aria-label="Command">
          <span aria-hidden="true">{text(cwd) ? `${text(cwd)} $` : "$"}</span>
          <code>{text(command).trimEnd()}</code>
        </pre>
        <Output key={span.id} detail={detail} running={running} cut={list(outcome.truncated)} />
        <div class="wb-terminal-end">
          {running ? (
            <Running key={span.id} span={span} status={attributes["workbench.command.status"]} />
          ) : (
            <Ending outcome={outcome} detail={detail} />
          )}
        </div>
      </div>
      <ChangedFiles
        span={span.id}
        command={text(outcome.command)}
        files={list(outcome.files).map(fields)}
        count={Number(outcome.file_count ?? 0)}
      />
    </>
  );
}

function Output(props: { detail: SpanDetail; running: boolean; cut: unknown[] }) {
  const { moments } = props.detail;
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const runs = transcript(moments);
  useLayoutEffect(() => {
    if (box.current && following.current) box.current.scrollTop = box.current.scrollHeight;
  }, [moments, props.cut.length]);
  const onScroll = () => {
    const { scrollHeight, scrollTop, clientHeight } = box.current as HTMLDivElement;
    following.current = scrollHeight - scrollTop - clientHeight < 12;
  };
  return (
    <div
      class="wb-terminal-output"
      ref={box}
      role="log"
      aria-label="Output"
      tabIndex={0}
      onScroll={onScroll}
    >
      {fields(moments[0]?.attributes).cut === true && (
        <p class="wb-note">Earlier output is left out.</p>
      )}
      {runs.map(({ stream, text }) => (
        <pre data-stream={stream}>{text || " "}</pre>
      ))}
      {runs.length === 0 && <p class="wb-note">{props.running ? "No output yet" : "No output"}</p>}
      {props.cut.length > 0 && (
        <p class="wb-note">The rest of {props.cut.join(" and ")} was over the limit.</p>
      )}
    </div>
  );
}

function Running({ span, status }: { span: SpanRow; status: unknown }) {
  const { connection, host } = useSession();
  const cancel = useCommand();
  const stopping = status === "cancelling" || cancel.state === "done";
  return (
    <>
      <span class="wb-terminal-state" data-tone="busy">
        <Icon name="running" />
        {stopping ? "Cancelling" : status === "queued" ? "Waiting for its turn" : "Running"}
      </span>
      <CommandStatus of={cancel} doing="Cancelling" />
      {!connection.past && !host.readOnly && (
        <button
          class="wb-button"
          disabled={stopping || cancel.waiting}
          onClick={() => cancel.send({ type: "command.cancel", span: span.id })}
        >
          <Icon name="close" /> Cancel
        </button>
      )}
    </>
  );
}

function Ending({ outcome, detail }: { outcome: Fields; detail: SpanDetail }) {
  const code = typeof outcome.exit_code === "number" ? outcome.exit_code : null;
  const [icon, word] = verdict(outcome, detail);
  const reason = detail.error?.message;
  const obvious = /^The command (exited with code \d+|was cancelled)$/.test(reason ?? "");
  return (
    <>
      <span class="wb-terminal-state" data-tone={icon}>
        <Icon name={icon} /> {word}
      </span>
      {code !== null && <span class="wb-tag">exit {code}</span>}
      {reason && !obvious && <span class="wb-terminal-reason wb-text">{reason}</span>}
    </>
  );
}

function verdict({ status, category }: Fields, { error }: SpanDetail): [IconName, string] {
  if (status === "cancelled" || error?.type === "CancelledError")
    return ["interrupted", "Cancelled"];
  if (category === "timeout") return ["error", "Timed out"];
  if (error || status === "failed") return ["error", "Failed"];
  return status ? ["ok", "Completed"] : ["interrupted", "Its end was not recorded"];
}
