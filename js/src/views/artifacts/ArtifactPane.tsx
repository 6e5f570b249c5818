import { useEffect, useState } from "preact/hooks";
import { bytes, dateAndTime } from "../../model/format";
import type { VersionRow } from "../../protocol";
import { CommandStatus } from "../commands";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { useMayAct } from "../lookup";
import { Origin, Pane, Switch } from "../parts";
import { Changed, useHasEnded, useSteering } from "../steering";
import { Changes } from "./Changes";
import { Content, hasSource } from "./Content";
import { Download } from "./Download";
import { titleOf, useVersion } from "./version";

type Mode = "content" | "source" | "diff";

/** The version whose content was restored, and the one that this added. */
type Reverted = { to: number; as: number };

export function ArtifactPane({ history, index }: { history: VersionRow[]; index: number | null }) {
  const session = useSession();
  const [wanted, setMode] = useState<Mode>("content");
  const [base, setBase] = useState<number | null>(null);
  const [reverted, setReverted] = useState<Reverted | null>(null);
  const hasEnded = useHasEnded();
  const last = history.length - 1;
  const at = Math.min(index ?? last, last);
  const against = base !== null && base <= last ? base : Math.max(0, at - 1);
  const [row, old] = [history[at], history[against]] as [VersionRow, VersionRow];
  const version = useVersion(row);

  const modes: [Mode, string][] = [["content", "Content"]];
  if (hasSource(version)) modes.push(["source", "Source"]);
  if (last > 0) modes.push(["diff", "Diff"]);
  const mode = modes.some(([each]) => each === wanted) ? wanted : "content";
  const picker = (label: string, value: number, choose: (index: number) => void) => (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => {
        setReverted(null);
        choose(+currentTarget.value);
      }}
    >
      {history.map((each, position) => (
        <option value={position}>{titleOf(each)}</option>
      ))}
    </select>
  );
  const choose = (position: number) => {
    session.artifact.value = { name: row.name, index: position === last ? null : position };
  };
  // With the newest on the right of a diff, it is the left that one goes back to.
  const earlier = mode === "diff" && at === last ? against : at;
  const restorable = earlier < last && history.slice(earlier).every((v) => v.version !== null);

  return (
    <Pane label="Artifact details" icon="artifacts" title={row.name}>
      <div class="wb-chips">
        {modes.length > 1 && (
          <Switch<Mode> label="Show" options={modes} value={mode} onChange={setMode} />
        )}
        <span class="wb-chips">
          {mode === "diff" && [picker("Compare with", against, setBase), "→"]}
          {picker("Version", at, choose)}
        </span>
        <span class="wb-chips wb-acts">
          {/* Until another version is picked, or a second click would undo the first. */}
          {reverted && !session.connection.past ? (
            <button class="wb-button" disabled>
              <Icon name="history" /> Reverted to v{reverted.to}
            </button>
          ) : (
            <Revert to={restorable ? history[earlier] : undefined} onDone={setReverted} />
          )}
          {row.version !== null && <Download key={row.hash} version={version} />}
        </span>
      </div>
      {reverted && (hasEnded || history[last]?.version === reverted.as) && (
        <Changed>
          {row.name} is now at v{reverted.as}, with the content of v{reverted.to}.
        </Changed>
      )}
      <div class="wb-chips wb-note">
        {row.version !== null && `${bytes(row.size)} · `}
        {dateAndTime(row.time)}
        {row.redacted && <span class="wb-tag">secrets hidden</span>}
        {!row.outside && <Origin span={row.span} cell={row.cell} />}
      </div>
      <div class="wb-content">
        {mode === "diff" ? (
          <Changes old={old} after={version} />
        ) : (
          <Content key={row.hash} version={version} source={mode === "source"} />
        )}
      </div>
    </Pane>
  );
}

function Revert({ to, onDone }: { to?: VersionRow; onDone(reverted: Reverted): void }) {
  const session = useSession();
  const revert = useSteering<number>();
  const hasEnded = useHasEnded();
  const [asked, setAsked] = useState(0);
  useEffect(() => {
    const chosen = session.artifact.peek();
    if (revert.result === undefined) return;
    if (chosen && !hasEnded) session.artifact.value = { ...chosen, index: null };
    onDone({ to: asked, as: revert.result });
  }, [revert.result]);
  if (!useMayAct() || !to?.version) return null;
  const { name, version, hash } = to;
  const send = () => {
    if (revert.waiting || revert.state === "done") return;
    setAsked(version);
    revert.send({ type: "artifacts.revert", name, version, hash });
  };
  return (
    <>
      <CommandStatus of={revert} doing="Reverting" />
      <button class="wb-button" title="Adds a version with this content" onClick={send}>
        <Icon name="history" /> Revert to v{version}
      </button>
    </>
  );
}
