import { useEffect, useRef, useState } from "preact/hooks";
import { toolName } from "../../model/pauses";
import type { RunModel } from "../../model/run";
import type { BreakpointRow, SpanRow } from "../../protocol";
import { CommandStatus, useCommand } from "../commands";
import { useSession } from "../context";
import { Icon } from "../Icon";

const NEXT_CALL = "the next call";

/** Each of these commands answers with all the breakpoints. */
function useBreakpoints() {
  const { breakpoints } = useSession();
  return useCommand<BreakpointRow[]>((rows) => (breakpoints.value = rows));
}

export function PauseButton() {
  const next = useSession().breakpoints.value.find(({ label }) => label === NEXT_CALL);
  const command = useBreakpoints();
  const toggle = () =>
    command.send(
      next
        ? { type: "debug.remove", id: next.id }
        : { type: "debug.set", tool: null, model: null, on: "call" },
    );
  const label = "Pause at the next call";
  return (
    <>
      <CommandStatus of={command} doing="Setting it" />
      <button
        class="wb-button"
        aria-label={label}
        title={label}
        aria-pressed={!!next}
        onClick={toggle}
      >
        <Icon name="pause" /> <span class="wb-header-word">Pause</span>
      </button>
    </>
  );
}

export function BreakpointList({ run }: { run: RunModel }) {
  const { breakpoints, connection, host } = useSession();
  const command = useBreakpoints();
  const [listed, setListed] = useState("");
  const known = useRef(breakpoints.value);
  // What was set or removed meanwhile may be newer than the list.
  const listing = useCommand<BreakpointRow[]>((rows) => {
    if (breakpoints.peek() === known.current) breakpoints.value = rows;
    else setListed("");
  });
  const { pauses, cells, tree } = (connection.run ?? run).all;
  const revision = `${pauses.all.size} ${cells.length} ${tree.open > 0}`;
  useEffect(() => {
    // Code sets and removes them too, and one for the next call is used up.
    const mayDiffer = pauses.open.size > 0 || breakpoints.value.length > 0;
    if (!mayDiffer || host.readOnly || listing.waiting || listed === revision) return;
    setListed(revision);
    known.current = breakpoints.value;
    listing.send({ type: "debug.list" });
  }, [revision, listed, listing.state]);
  if (breakpoints.value.length === 0) return null;
  return (
    <div class="wb-chips wb-breakpoints" role="group" aria-label="Breakpoints">
      <span class="wb-note">Pauses at</span>
      {breakpoints.value.map(({ id, label }) => (
        <button
          key={id}
          class="wb-chip"
          aria-label={`Remove the breakpoint at ${label}`}
          onClick={() => command.send({ type: "debug.remove", id })}
        >
          <span>{label}</span> <Icon name="close" />
        </button>
      ))}
    </div>
  );
}

export function BreakAt({ span }: { span: SpanRow }) {
  const command = useBreakpoints();
  const isModel = span.kind === "llm";
  if (useSession().host.readOnly || !(isModel || span.kind === "tool")) return null;
  // An answer may name its model more exactly than the request does.
  const named = isModel ? { tool: null, model: "*" } : { tool: toolName(span), model: null };
  return (
    <div class="wb-chips" role="group" aria-label="Set a breakpoint">
      <span class="wb-note">
        <Icon name="pause" /> Pause {isModel ? "any model" : "this tool"}
      </span>
      {(["call", "result", "error"] as const).map((on) => (
        <button class="wb-chip" onClick={() => command.send({ type: "debug.set", ...named, on })}>
          {on === "call" ? "before a call" : `at ${on === "error" ? "an" : "a"} ${on}`}
        </button>
      ))}
      <CommandStatus of={command} doing="Setting it" />
    </div>
  );
}
