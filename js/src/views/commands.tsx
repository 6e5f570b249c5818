import { useEffect, useRef, useState } from "preact/hooks";
import type { Command } from "../model/connection";
import type { Outcome } from "../protocol";
import { useSession } from "./context";
import { Icon } from "./Icon";

interface State<Result> {
  /** `sending` until the host's peer has it, and then `working` until the run's owner answers. */
  state: "idle" | "sending" | "working" | Outcome["state"];
  message?: string;
  result?: Result;
}

export interface Commanding<Result> extends State<Result> {
  waiting: boolean;
  /** Ignored while another is out, so that a double click acts once. */
  send(command: Command, run?: string): void;
}

/**
 * One command at a time for the owner of the run, and what became of it. `onDone` is called
 * also if the component has gone by then.
 */
export function useCommand<Result = null>(onDone?: (result: Result) => void): Commanding<Result> {
  const { connection } = useSession();
  const [now, setNow] = useState<State<Result>>({ state: "idle" });
  const out = useRef(false);
  useEffect(() => () => void (out.current = false), []);
  const send = (command: Command, run?: string) => {
    if (out.current) return;
    out.current = true;
    setNow({ state: "sending" });
    void connection
      .command(command, () => out.current && setNow({ state: "working" }), run)
      .then(({ state, message, result }) => {
        if (out.current) setNow({ state, message, result: (result ?? undefined) as Result });
        out.current = false;
        if (state === "done") onDone?.(result as Result);
      });
  };
  return { ...now, send, waiting: now.state === "sending" || now.state === "working" };
}

/** Says that a command is still out, in the words of `doing`, or why nothing came of it. */
export function CommandStatus({ of, doing }: { of: Commanding<unknown>; doing: string }) {
  const { host } = useSession();
  if (of.waiting) {
    return (
      <span class="wb-note wb-waiting" role="status">
        <Icon name="running" /> {of.state === "sending" ? `Waiting for ${host.peer}` : doing}…
      </span>
    );
  }
  if (of.state !== "failed" && of.state !== "unowned") return null;
  return (
    <span class="wb-note wb-text" role="alert" data-outcome={of.state}>
      <Icon name={of.state === "failed" ? "error" : "interrupted"} /> {of.message}
    </span>
  );
}
