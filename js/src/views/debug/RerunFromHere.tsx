import { useEffect, useMemo } from "preact/hooks";
import { forkCode } from "../../model/fork";
import { toolsFrom } from "../../model/pauses";
import type { RunModel } from "../../model/run";
import type { SpanRow } from "../../protocol";
import { type Commanding, CommandStatus, useCommand } from "../commands";
import { useAsking, useSession } from "../context";
import { Copy } from "../Copy";
import { Icon } from "../Icon";

const LIST = new Intl.ListFormat("en");

export function liveWords(run: RunModel, span: SpanRow): string {
  const tools = toolsFrom(run, span);
  return tools.length > 0
    ? `${LIST.format(tools)} would run live, as would any other tool that is then called.`
    : "No tool ran from there on, but any that is then called would run live.";
}

/** A command that makes a new run, which the view then goes to. It outlives its component. */
export function useRerun(): Commanding<string> {
  const session = useSession();
  return useCommand<string>((run) => {
    session.comparesAtEnd.value = run;
    const head = session.connection.run?.head;
    if (!head?.following) void session.connection.ask({ type: "open", run });
  });
}

export function RerunFromHere({ run, span }: { run: RunModel; span: SpanRow }) {
  const { host } = useSession();
  const rerun = useRerun();
  const live = useMemo(() => liveWords(run, span), [run.tree.size, span.id]);
  const inCell = span.cell !== null;
  const { ask, answer } = useAsking();
  useEffect(() => void (inCell || host.readOnly || ask({ type: "store" })), [inCell]);
  const store = answer?.type === "data" && answer.data ? String(answer.data) : undefined;
  const code = run.head.run && run.head.replayable ? forkCode(run.head.run, span, store) : null;
  // Its cell or script runs a whole experiment. The Experiments view reruns one case.
  if (!code || run.head.run?.role) return null;
  const isDirect = inCell && !host.readOnly && rerun.state !== "unowned";
  return (
    <div class="wb-card" role="group" aria-label="Rerun from here">
      {isDirect ? (
        <div class="wb-chips">
          <button
            class="wb-button"
            onClick={() => rerun.send({ type: "debug.rerun", span: span.id })}
          >
            <Icon name="fork" /> Rerun from here
          </button>
          <CommandStatus of={rerun} doing="Waiting for the kernel’s turn" />
        </div>
      ) : (
        <>
          <div class="wb-chips">
            To rerun from here, run this{" "}
            {inCell
              ? "in a cell, and then the agent’s cell:"
              : "with the script’s arguments at its end:"}
            <Copy label="Copy the command" text={() => code} />
          </div>
          <pre>{code}</pre>
        </>
      )}
      <p class="wb-note wb-text">
        Earlier calls are served from the recording, and it pauses here. {live}
      </p>
    </div>
  );
}
