import type { ComponentChildren } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { type Kind, kindOf, svgAddress } from "../../model/content/kind";
import { bytes } from "../../model/format";
import type { Text, VersionRow } from "../../protocol";
import { useAsking, useSession } from "../context";
import { Progress } from "../parts";

export interface Loaded {
  row: VersionRow;
  /** Null if it is not text, or has not arrived. */
  text: string | null;
  kind: Kind;
  /** A `data:` address. */
  picture: string | null;
  /** The stored bytes are not `text` in UTF-8. */
  transcoded: boolean;
  cut: boolean;
  /** It is here, and neither text nor a picture that can be shown. */
  opaque: boolean;
  /** What is missing from it, if anything is. */
  notes: ComponentChildren;
}

const NOTHING: Text = {
  type: "text",
  hash: "",
  size: 0,
  text: "",
  cut: false,
  gone: false,
  picture: null,
  transcoded: false,
};

export function titleOf({ version, reverted_to, outside }: VersionRow): string {
  if (version === null) return "deleted";
  if (outside) return `v${version} (edited outside)`;
  return reverted_to === null ? `v${version}` : `v${version} (back to v${reverted_to})`;
}

/** A version's content: what came with the rows at once, and the rest when it arrives. */
export function useVersion(row: VersionRow): Loaded {
  const { connection } = useSession();
  const asking = useAsking();
  const { answer } = asking;
  const asked = answer?.type === "text" && answer.hash === row.hash ? answer : undefined;
  const held = row.version === null ? NOTHING : (asked ?? connection.run?.texts.get(row.hash));
  const partial = !held || held.cut;
  useEffect(() => {
    if (partial) asking.ask({ type: "text", hash: row.hash });
  }, [row.hash]);
  const text = held?.text ?? null;
  const kind = kindOf(row.name, row.artifact_type, text ?? "");
  const drawing = useMemo(
    () => (kind === "svg" && text && !partial ? svgAddress(text) : null),
    [kind, text, partial],
  );
  const picture = held?.picture ?? drawing;
  const opaque = !!held && text === null && !picture && !(partial && asking.waiting);
  const note = held?.gone
    ? "purged"
    : opaque
      ? `${held.cut ? "too large to show" : "binary"}, ${bytes(held.size)}`
      : held?.cut && text !== null && `cut, ${bytes(held.size)} in all`;
  const notes = (
    <>
      {note && <span class="wb-tag">{note}</span>}
      {partial && <Progress of={asking} />}
    </>
  );
  return { row, text, kind, picture, transcoded: !!held?.transcoded, cut: partial, opaque, notes };
}
