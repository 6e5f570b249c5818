import { useEffect, useRef, useState } from "preact/hooks";
import { plural } from "../../model/format";
import type { RunModel } from "../../model/run";
import type { ToolToApprove } from "../../protocol";
import { Code } from "../artifacts/Content";
import { CommandStatus, useCommand } from "../commands";
import { Icon } from "../Icon";
import { useLookup, useMayAct } from "../lookup";

const PENDING = "tool.promotion_pending";
const CHANGES = [PENDING, "tool.promoted", "tool.promotion_declined", "docker.session_ended"];

/** The generated tools that wait for approval. Events say when to ask the run's owner for them. */
export function PendingTools({ run }: { run: RunModel }) {
  const mayAct = useMayAct();
  const changed = useLastChange(run);
  return mayAct && changed ? <Waiting changed={changed} /> : null;
}

/** The `seq` of the last event that may have changed the list, or 0 if no tool ever waited. */
function useLastChange({ events }: RunModel): number {
  const seen = useRef({ upTo: 0, changed: 0 }).current;
  const from = events.findLastIndex(({ seq }) => seq <= seen.upTo) + 1;
  for (const { seq, event_type } of events.slice(from)) {
    if (seen.changed ? CHANGES.includes(event_type) : event_type === PENDING) seen.changed = seq;
    seen.upTo = seq;
  }
  return seen.changed;
}

function Waiting({ changed }: { changed: number }) {
  // A decision's own event may go to another run than this one.
  const [decisions, setDecisions] = useState(0);
  const tools = useLookup<ToolToApprove[]>({ type: "tools.pending" }, [changed, decisions]);
  if (!tools.result?.length && tools.state !== "failed") return null;
  return (
    <section class="wb-pending-tools" aria-label="Tools that wait for approval">
      {tools.state === "failed" && <CommandStatus of={tools} doing="Asking" />}
      {tools.result?.map((tool) => (
        <Tool
          key={`${tool.sandbox} ${tool.name} ${tool.hash}`}
          tool={tool}
          onDecided={() => setDecisions((count) => count + 1)}
        />
      ))}
    </section>
  );
}

function Tool({ tool, onDecided }: { tool: ToolToApprove; onDecided(): void }) {
  const [open, setOpen] = useState(false);
  const decision = useCommand();
  useEffect(() => void (decision.state === "done" && onDecided()), [decision.state]);
  const { sandbox, name, hash } = tool;
  const decide = (approve: boolean) => (event: MouseEvent) => {
    // By the second click of a double one, the next tool may have moved under the pointer.
    if (event.detail < 2) decision.send({ type: "tools.decide", sandbox, name, hash, approve });
  };
  const facts = [
    `Worked ${plural(tool.successes, "time")} for the agent “${tool.agent}”`,
    tool.imports.length > 0 && `imports ${tool.imports.join(", ")}`,
    tool.dependencies.length > 0 && `installs ${tool.dependencies.join(", ")}`,
    `code ${hash.slice(0, 8)}`,
  ];
  return (
    <div role="group" aria-label={name}>
      <div class="wb-pending-line">
        <Icon name="tool" />
        <span class="wb-pending-question">
          Save <code>{name}</code> to {tool.user}’s tool library?
        </span>
        <span class="wb-chips">
          <button class="wb-button" aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "Hide code" : "Review"}
          </button>
          <button class="wb-button" onClick={decide(true)}>
            Approve
          </button>
          <button class="wb-button" onClick={decide(false)}>
            Decline
          </button>
        </span>
        <CommandStatus of={decision} doing="Deciding" />
      </div>
      {open && (
        <div class="wb-pending-review">
          {tool.description && <p class="wb-text">{tool.description}</p>}
          <Code text={tool.code} language="python" />
          <p class="wb-note wb-text">{facts.filter(Boolean).join(" · ")}</p>
        </div>
      )}
    </div>
  );
}
