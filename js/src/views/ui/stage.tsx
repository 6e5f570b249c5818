import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Interact } from "../../protocol";
import { useSession } from "../context";
import { useDraft } from "../drafts";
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
  draft?: string;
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
  const out = useRef(0);
  const send = (value: unknown) => {
    if (!act || (out.current > 0 && !every)) return;
    out.current++;
    setNow({ state: "sending", problem: null });
    void act({ type: "ui.interact", component, path, control, value }).then((problem) => {
      out.current--;
      setNow({ state: problem ? "idle" : "sent", problem });
    });
  };
  const inputs = Array.isArray(question?.inputs) ? question.inputs : [];
  const used = question?.state === "answered" ? [question, ...inputs] : [];
  const given = used.find((each) => String(each?.path) === String(path));
  return {
    ...now,
    send,
    refuse: (problem) => setNow({ state: "idle", problem }),
    disabled: !act,
    given: given ? { value: given.value } : null,
  };
}

/** What is typed into a control. An answered question shows only what was really given. */
export function useTyped<Value>({ state }: Control, initial: Value) {
  const { draft, path, question } = useStage();
  const [typed, setTyped, settle] = useDraft(draft ? `${draft} ${path}` : null, initial);
  const isOver = question ? question.state !== "waiting" : state === "sent";
  useEffect(() => void (isOver && settle()), [isOver]);
  return [question?.state === "answered" ? initial : typed, setTyped] as const;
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
