import { useRef } from "preact/hooks";
import { isRecord } from "../../model/values";
import { Icon } from "../Icon";
import type { Question, Shown } from "./board";
import { Component } from "./Component";
import { type Act, StageContext } from "./stage";

const STATES = {
  waiting: ["pause", "Waiting for your answer"],
  answered: ["ok", "Answered"],
  timed_out: ["interrupted", "Not answered in time"],
  unattended: ["interrupted", "Nobody was there to answer"],
  cancelled: ["interrupted", "No longer asked"],
} as const;

function decides(node: unknown): boolean {
  if (!isRecord(node)) return false;
  if (["button", "form", "takeover_dialog"].includes(node.component_type as string)) return true;
  const children = node.component_type === "layout" && isRecord(node.data) && node.data.children;
  return Array.isArray(children) && children.some(decides);
}

interface Props {
  id: string;
  /** Names what is typed into it, where its view may go and come back. */
  draft?: string;
  shown: Shown;
  act: Act | null;
  /** False once the process that asked is gone. */
  alive: boolean;
}

/** A whole component, with what became of its question. */
export function Staged({ id, draft, shown, act, alive }: Props) {
  // In turn, or a button's answer could overtake the input that was filled in just before it.
  const last = useRef<Promise<unknown>>(Promise.resolve());
  const inTurn: Act | null =
    act && ((command) => (last.current = last.current.then(() => act(command))) as ReturnType<Act>);
  const node = shown.drawing ?? shown.spec;
  const abandoned = shown.question?.state === "waiting" && !alive;
  const question: Question | null = abandoned ? { state: "cancelled" } : (shown.question ?? null);
  const stage = {
    component: id,
    path: [],
    control: id,
    act: question && question.state !== "waiting" ? null : inTurn,
    draft,
    question,
    inputAnswers: question !== null && !decides(node),
  };
  const [icon, words] = (question && STATES[question.state]) || STATES.cancelled;
  return (
    // The classes keep MathJax from reading dollar signs as formulas.
    <div class="wb-ui tex2jax_ignore mathjax_ignore" data-question={question?.state}>
      {question && (
        <p class="wb-ui-question" role="status">
          <Icon name={icon} /> {words}
        </p>
      )}
      <StageContext.Provider value={stage}>
        <Component node={node} />
      </StageContext.Provider>
      {shown.problem && (
        <p class="wb-note wb-text" role="alert">
          <Icon name="warning" /> A change was left out. {shown.problem}
        </p>
      )}
    </div>
  );
}
