import { useContext } from "preact/hooks";
import { number, plural } from "../../model/format";
import { textOf } from "../../model/transcript";
import type { TurnRow } from "../../protocol";
import { Section, Some } from "../parts";
import { SideBySide } from "../SideBySide";
import { MessageSource } from "./Message";

const PARTS = ["instructions", "tools", "history", "results"];
const BEFORE = 80;
const AFTER = 600;

/** What is unusual in how a prompt follows the one before. */
export function surprises({ dropped, rewritten, added, tools_changed }: TurnRow): string[] {
  return [
    dropped.length > 0 && `${number(dropped.length)} dropped`,
    rewritten.length > 0 && added.length > 0 && `${number(rewritten.length)} rewritten`,
    tools_changed && "tools changed",
  ].filter((word) => word !== false);
}

/** Where a call's tokens go, and how its prompt differs from the one before. */
export function Context({ turn }: { turn: TurnRow }) {
  const { transcript } = useContext(MessageSource);
  const role = (id = -1) => transcript.messages.get(id)?.role;
  const text = (id = -1) =>
    (transcript.messages.get(id)?.parts ?? [])
      .map((part) => [part.name, textOf(part)].filter(Boolean).join(" "))
      .join("\n");
  const line = (word: string) => (id: number) => (
    <div class="wb-change">
      <span class="wb-tag" data-change={word}>
        {word}
      </span>
      <span class="wb-role">{role(id)}</span>
      <span class="wb-clip">{text(id).slice(0, 300)}</span>
    </div>
  );
  const edit = ([old, now]: number[]) => {
    const [a, b] = [text(old), text(now)];
    let same = 0;
    while (same < a.length && a[same] === b[same]) same++;
    const [skipped, end] = [Math.max(0, same - BEFORE), same + AFTER];
    const more = Math.max(0, a.length - end, b.length - end);
    return (
      <>
        {line("rewritten")(now ?? -1)}
        <SideBySide
          pair={{
            a: a.slice(skipped, end),
            b: b.slice(skipped, end),
            changed: true,
            skipped,
            more,
          }}
          labels={[`Turn ${turn.previous}`, `Turn ${turn.number}`]}
        />
      </>
    );
  };
  return (
    <Section title="Context">
      <Shares turn={turn} />
      {turn.previous !== null && (
        <>
          <p class="wb-note">
            Since turn {turn.previous}, the first {plural(turn.kept, "message is", "messages are")}{" "}
            the same{turn.tools_changed && ", and the tools have changed"}.
          </p>
          <Some of={turn.rewritten} step={3}>
            {edit}
          </Some>
          <Some of={turn.dropped} step={5}>
            {line("dropped")}
          </Some>
          <Some of={turn.added} step={5}>
            {line("added")}
          </Some>
        </>
      )}
    </Section>
  );
}

function Shares({ turn: { sizes, input_tokens, cached_tokens } }: { turn: TurnRow }) {
  const whole = sizes.reduce((sum, size) => sum + size, 0);
  const parts = sizes
    .map((size, at) => ({ name: PARTS[at], share: size / whole }))
    .filter(({ share }) => share > 0);
  const amount = (share: number) =>
    input_tokens ? `≈ ${number(Math.round(share * input_tokens))}` : `${Math.round(100 * share)}%`;
  return (
    <div title="Estimated from the length of each part">
      <div class="wb-shares" aria-hidden>
        {parts.map(({ name, share }) => (
          <span data-part={name} style={{ flexGrow: share }} />
        ))}
      </div>
      <div class="wb-facts">
        {parts.map(({ name, share }) => (
          <span>
            <span class="wb-dot" data-part={name} /> {name} {amount(share)}
          </span>
        ))}
        {!!cached_tokens && <span>{number(cached_tokens)} cached</span>}
      </div>
    </div>
  );
}
