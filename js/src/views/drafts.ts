import { useRef, useState } from "preact/hooks";
import { draftOf, keepDraft } from "../model/drafts";
import { useSession } from "./context";

/** Outside a cockpit, drafts belong to no run. */
const useRunId = () => useSession()?.connection.run?.head.run?.id ?? "";

export type Draft<Value> = [value: Value, set: (value: Value) => void, settle: () => void];

/**
 * State that comes back when its view does, until `settle` tells that it was sent or given up.
 * `name` tells it from the run's other drafts. Without one it is plain state.
 */
export function useDraft<Value>(name: string | null, initial: Value): Draft<Value> {
  const run = useRunId();
  const [, redraw] = useState({});
  const held = useRef<{ key: string; value?: Value }>();
  const key = `${run} ${name}`;
  if (held.current?.key !== key) {
    held.current = { key, value: name === null ? undefined : (draftOf(run, name) as Value) };
  }
  const keep = (value?: Value) => name === null || keepDraft(run, name, value);
  const set = (value: Value) => {
    held.current = { key, value };
    keep(JSON.stringify(value) === JSON.stringify(initial) ? undefined : value);
    redraw({});
  };
  return [held.current.value ?? initial, set, () => void keep()];
}

/** Which of these forms to open at first: the one that was left with a draft. */
export function useDrafted<Kind extends string>(names: Record<Kind, string>): Kind | null {
  const run = useRunId();
  const kinds = Object.keys(names) as Kind[];
  return kinds.find((kind) => draftOf(run, names[kind]) !== undefined) ?? null;
}

/** The function that gives up drafts of the run shown. */
export function useDiscard(): (...names: string[]) => void {
  const run = useRunId();
  return (...names) => names.forEach((name) => keepDraft(run, name, undefined));
}
