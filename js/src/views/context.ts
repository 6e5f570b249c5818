import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Answer } from "../model/connection";
import type { Session } from "../model/session";
import type { Head, Request } from "../protocol";

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}

export interface Asking {
  ask(request: Request["ask"]): void;
  waiting: boolean;
  answer: Answer | null;
}

/** One request at a time, and its answer. */
export function useAsking(): Asking {
  const { connection } = useSession();
  const [state, setState] = useState<Omit<Asking, "ask">>({ waiting: false, answer: null });
  const latest = useRef<Promise<Answer>>();
  useEffect(() => () => (latest.current = undefined), []);
  const ask = (request: Request["ask"]) => {
    const asked = (latest.current = connection.ask(request));
    setState({ waiting: true, answer: null });
    void asked.then((answer) => latest.current === asked && setState({ waiting: false, answer }));
  };
  return { ...state, ask };
}

/** The store's runs, newest first: those that came with the frame, and all after `refresh`. */
export function useRuns(head: Head) {
  const listing = useAsking();
  const listed = listing.answer?.type === "runs" ? listing.answer.runs : [];
  const shown = head.run?.name ? [{ ...head.run, failed: !!head.failure }] : [];
  const known = [...listed, ...head.runs, ...shown];
  // A frame has less time than a listing to find that out.
  const failed = new Set(known.filter((row) => row.failed).map(({ id }) => id));
  const rows = known.map((row) => ({ ...row, failed: failed.has(row.id) }));
  const runs = [...new Map(rows.map((row) => [row.id, row])).values()];
  const refresh = () => {
    if (!listing.waiting) listing.ask({ type: "runs" });
  };
  return { runs: runs.sort((a, b) => b.started - a.started), refresh };
}
