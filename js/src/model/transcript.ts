import type { ChatPart, EntryRow, Fold, MessageRow, TurnRow, UseRow } from "../protocol";
import { asData, type Phrase, plain } from "./text";

const PREVIEW = 120;

/** A row of the transcript view. `turn` is the first of a fold's. */
export type Item = { key: string; turn: TurnRow; depth: number } & (
  | { kind: "turn" | "pending" }
  | { kind: "entry"; entry: EntryRow }
  | { kind: "fold"; fold: Fold; turns: TurnRow[] }
);

const texts = new WeakMap<ChatPart, string>();

export function textOf(part: ChatPart | undefined): string {
  if (!part || part.type === "media" || part.content === null) return "";
  let text = texts.get(part);
  if (text === undefined) {
    const isData = part.type === "tool_call" || part.type === "tool_result";
    texts.set(part, (text = plain(isData ? asData(part.content) : part.content)));
  }
  return text;
}

export const endedAt = (row: { end_seq: number | null }, seq: number) =>
  row.end_seq !== null && row.end_seq <= seq;

/** Each distinct message, and the calls of models, which name them. */
export class Transcript {
  /** Rises with each change. */
  revision = 0;
  readonly messages = new Map<number, MessageRow>();
  /** How each long message first came. After a purge, its id may be that of other words. */
  private readonly cuts = new Map<number, string>();
  private readonly byNumber: TurnRow[] = [];
  /** By its own span, and by those of its tools. */
  private readonly bySpan = new Map<string, number>();
  private readonly toolNames = new Map<string, string | null>();

  add(messages: MessageRow[], turns: TurnRow[]): void {
    for (const row of messages) {
      const cut = row.cut ? JSON.stringify([row.role, row.parts]) : null;
      if (cut === null || cut !== this.cuts.get(row.id)) this.messages.set(row.id, row);
      if (cut !== null) this.cuts.set(row.id, cut);
    }
    for (const turn of turns) {
      this.byNumber[turn.number - 1] = turn;
      this.bySpan.set(turn.span, turn.number);
      for (const { message, uses } of turn.entries) {
        for (const { span, part, result } of uses) {
          if (span) this.bySpan.set(span, turn.number);
          if (result) this.toolNames.set(`${result}`, this.part([message, part])?.name ?? null);
        }
      }
    }
    if (messages.length + turns.length > 0) this.revision++;
  }

  turn(number: number | null | undefined): TurnRow | undefined {
    return this.byNumber[(number ?? 0) - 1];
  }

  /** The turn that a model call is, or that asked for a tool call. */
  turnOf(span: string | null): TurnRow | undefined {
    return this.turn(this.bySpan.get(span ?? ""));
  }

  turnsAt(seq: number): TurnRow[] {
    return this.byNumber.filter((turn) => turn.seq <= seq);
  }

  part(place: number[] | null): ChatPart | undefined {
    return place ? this.messages.get(place[0] ?? -1)?.parts[place[1] ?? 0] : undefined;
  }

  /** The tool that gave a result which does not name it. */
  toolName(message: number, part: number): string | null {
    return this.toolNames.get(`${[message, part]}`) ?? null;
  }

  prompt(turn: TurnRow): number[] {
    const pieces = [turn.rest];
    let [wanted, at] = [turn.kept, this.turn(turn.previous)];
    for (; wanted > 0 && at; at = this.turn(at.previous)) {
      pieces.push(at.rest.slice(0, Math.max(wanted - at.kept, 0)));
      wanted = Math.min(wanted, at.kept);
    }
    return pieces.reverse().flat();
  }

  /** What tells it from the other turns: what it was last told, and what it said. */
  preview(turn: TurnRow, seq: number): string {
    const words = (entries: EntryRow[]) =>
      entries
        .flatMap(({ message, parts }) => parts.map((part) => this.part([message, part])))
        .map((part) => (part?.type === "tool_call" ? `${part.name}()` : brief(part)))
        .filter(Boolean)
        .join(" ");
    const asked = turn.entries.filter(({ mark }) => mark === "prompt").slice(-1);
    const answer = turn.entries.filter(({ mark }) => mark === "answer" && endedAt(turn, seq));
    const [question, reply] = [words(asked), words(answer)];
    return reply ? `${question.slice(0, PREVIEW / 2)} → ${reply}`.trim() : question;
  }

  /** Each text of an entry as of `seq`, in the order shown, with the span that it is from. */
  textsOf(turn: TurnRow, entry: EntryRow, seq: number): [text: string, span: string][] {
    return entry.parts.flatMap((part) => {
      const use = entry.uses.find((each) => each.part === part);
      const own = this.part([entry.message, part]);
      const texts = [(own?.type === "tool_call" && own.name) || "", textOf(own)];
      if (use && endedAt(use, seq)) texts.push(this.errorOf(use), textOf(this.part(use.result)));
      return texts.map((text): [string, string] => [text, use?.span ?? turn.span]);
    });
  }

  /** By span, the words around the phrase in what was new there. */
  excerpts(phrase: Phrase, seq: number): Map<string, string> {
    const found = new Map<string, string>();
    for (const turn of this.turnsAt(seq)) {
      const said = entriesAt(turn, seq).flatMap((entry) => this.textsOf(turn, entry, seq));
      for (const text of unanswered(turn, seq)) said.push([text, turn.span]);
      for (const [text, span] of said) {
        const excerpt = found.get(span) ?? phrase.excerpt(text);
        if (excerpt !== null) found.set(span, excerpt);
      }
    }
    return found;
  }

  /** Top to bottom. A sub-agent's turns stand together, and only if `isOpen`. */
  items(seq: number, isOpen: (fold: Fold) => boolean): Item[] {
    const items: Item[] = [];
    const add = (turns: TurnRow[], depth: number) => {
      const groups = new Map<string | number, TurnRow[]>();
      for (const turn of turns) {
        const key = turn.folds[depth]?.span ?? turn.number;
        groups
          .set(key, groups.get(key) ?? [])
          .get(key)
          ?.push(turn);
      }
      for (const group of groups.values()) {
        const turn = group[0] as TurnRow;
        const [fold, at] = [turn.folds[depth], { turn, depth }];
        if (fold) {
          items.push({ ...at, kind: "fold", key: fold.span, fold, turns: group });
          if (isOpen(fold)) add(group, depth + 1);
          continue;
        }
        items.push({ ...at, kind: "turn", key: `${turn.number}` });
        const entries = entriesAt(turn, seq);
        for (const [place, entry] of entries.entries()) {
          items.push({ ...at, kind: "entry", key: `${turn.number}.${place}`, entry });
        }
        if (turn.error || !entries.some(({ mark }) => mark === "answer")) {
          const unsent = entries.filter(({ mark }) => mark === "unsent").length;
          items.splice(items.length - unsent, 0, {
            ...at,
            kind: "pending",
            key: `${turn.number}.end`,
          });
        }
      }
    };
    add(this.turnsAt(seq), 0);
    return items;
  }

  /** Empty if the result says the same. */
  errorOf({ error, result }: UseRow): string {
    const message = error?.slice(error.indexOf(": ") + 2, PREVIEW).trim();
    return message && textOf(this.part(result)).includes(message) ? "" : (error ?? "");
  }
}

/** What a call has in place of an answer, as of `seq`. */
export function unanswered(turn: TurnRow, seq: number): [draft: string, error: string] {
  const ended = endedAt(turn, seq);
  return [ended || seq === Infinity ? turn.draft : "", (ended && turn.error) || ""];
}

function entriesAt(turn: TurnRow, seq: number): EntryRow[] {
  const isAnswered = seq === Infinity || endedAt(turn, seq);
  return turn.entries.filter(({ mark }) => isAnswered || mark === "prompt" || mark === "rewritten");
}

function brief(part: ChatPart | undefined): string {
  if (part?.type === "media") return `[${part.name?.split("/")[0] ?? "file"}]`;
  return part?.type === "thinking" ? "" : textOf(part).slice(0, PREVIEW);
}
