import { useEffect, useState } from "preact/hooks";
import type { Command } from "../model/connection";
import type { Words } from "../model/diff";
import { type Commanding, useCommand } from "./commands";
import { useSession } from "./context";
import { Icon } from "./Icon";

/**
 * A command that changes nothing, sent again whenever it or `revision` is another. The last
 * result stays until the next is there.
 */
export function useLookup<Result>(command: Command, revision: unknown = null): Commanding<Result> {
  const commanding = useCommand<Result>();
  const [sent, setSent] = useState<{ key: string; last?: Result }>({ key: "" });
  const key = JSON.stringify([command, revision]);
  useEffect(() => {
    if (key === sent.key || commanding.waiting) return;
    setSent({ key, last: commanding.result });
    commanding.send(command);
  }, [key, commanding.state]);
  return commanding.waiting ? { ...commanding, result: sent.last } : commanding;
}

/** Not at an earlier moment, and not in a replay, whose memory and artifacts were a copy. */
export function useMayAct(): boolean {
  const { connection, host } = useSession();
  const how = connection.run?.head.source?.how;
  const isReachable = !connection.lost.value && !host.readOnly;
  return isReachable && !connection.past && how !== "replay" && how !== "fork";
}

/** Enter asks. Emptying the box gives null. A saved page has nobody to ask. */
export function QueryBox({ label, onAsk }: { label: string; onAsk(query: string | null): void }) {
  const onKeyDown = (event: KeyboardEvent) => {
    const input = event.currentTarget as HTMLInputElement;
    if (event.isComposing || !input.value) return;
    if (event.key === "Escape") input.value = "";
    else if (event.key !== "Enter" || event.shiftKey) return;
    event.stopPropagation();
    onAsk(input.value.trim() || null);
  };
  if (useSession().host.readOnly) return null;
  return (
    <label class="wb-search wb-query">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={`${label} ↵`}
        onInput={(event) => event.currentTarget.value === "" && onAsk(null)}
        onKeyDown={onKeyDown}
      />
    </label>
  );
}

export function Marked({ words }: { words: Words[] }) {
  return <>{words.map(({ text, marked }) => (marked ? <mark>{text}</mark> : text))}</>;
}
