import { createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import type { Interact } from "../../protocol";
import { useSession } from "../context";
import { Icon } from "../Icon";
import type { Question } from "./board";

/** Gives the reason if the input was not taken. */
export type Act = (command: Interact) => Promise<string | null>;

/** Where a control is, and what it may do there. */
export interface Stage {
  component: string;
  path: number[];
  control: string;
  /** Null where nothing can be sent. */
  act: Act | null;
  question: Question | null;
  /** The question has no button, form or dialog, so an input settles it. */
  inputAnswers: boolean;
}

export const StageContext = createContext<Stage | null>(null);

export const useStage = () => useContext(StageContext) as Stage;

export interface Control {
  disabled: boolean;
  /** The answer that was given with this very control. */
  given: { value: unknown } | null;
  state: "idle" | "sending" | "sent";
  problem: string | null;
  send(value: unknown): void;
  refuse(problem: string): void;
}

/** A send while another is out is dropped, so that a double click acts once, unless `every`. */
export function useControl(every = false): Control {
  const { component, path, control, act, question } = useStage();
  const [now, setNow] = useState<Pick<Control, "state" | "problem">>({
    state: "idle",
    problem: null,
  });
  const out = useRef<Promise<unknown> | null>(null);
  const send = (value: unknown) => {
    if (!act || (out.current && !every)) return;
    setNow({ state: "sending", problem: null });
    const sending = (out.current = Promise.resolve(out.current).then(async () => {
      const problem = await act({ type: "ui.interact", component, path, control, value });
      if (out.current === sending) out.current = null;
      setNow({ state: problem ? "idle" : "sent", problem });
    }));
  };
  const used = question?.state === "answered" && String(question.path) === String(path);
  return {
    ...now,
    send,
    refuse: (problem) => setNow({ state: "idle", problem }),
    disabled: !act,
    given: used ? { value: question.value } : null,
  };
}

export function ControlStatus({ of, sent }: { of: Control; sent?: boolean }) {
  const { host } = useSession();
  const { question } = useStage();
  if (of.problem) {
    return (
      <span class="wb-note wb-text" role="alert">
        <Icon name="error" /> {of.problem}
      </span>
    );
  }
  if (of.state === "sending") {
    return (
      <span class="wb-note wb-waiting" role="status">
        <Icon name="running" /> Waiting for {host.peer}…
      </span>
    );
  }
  return sent && of.state === "sent" && !question ? (
    <span class="wb-note" role="status">
      <Icon name="ok" /> Sent
    </span>
  ) : null;
}
