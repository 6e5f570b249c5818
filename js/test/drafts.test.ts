import { expect, test, vi } from "vitest";
import { Connection } from "../src/model/connection";
import { keepDraft, stayingWithDrafts } from "../src/model/drafts";
import type { Frame, Request } from "../src/protocol";

vi.stubGlobal("requestAnimationFrame", () => 0);

function following() {
  const sent: Request[] = [];
  const host = { peer: "", connect: () => () => {}, send: (each: Request) => sent.push(each) };
  const connection = new Connection(host);
  const show = stayingWithDrafts(
    () => connection,
    (frame) => connection.receive(frame),
  );
  let number = 0;
  const empty = {
    spans: {},
    events: {},
    memory: {},
    recalls: {},
    versions: {},
    cells: {},
    ui: {},
    messages: [],
    turns: [],
  };
  const send = (id: string, following = true) => {
    const rest = { details: [], texts: [], outcomes: {}, type: "frame", after: 0, now: 0 };
    show({
      ...empty,
      ...rest,
      number: ++number,
      head: { run: { id }, following },
    } as never as Frame);
    return connection.run?.head.run?.id;
  };
  return { connection, sent, send };
}

test("a cockpit moves on to a new run, unless something is typed into the one shown", () => {
  const { sent, send } = following();
  expect([send("a"), send("b")]).toEqual(["a", "b"]);
  keepDraft("b", "note", "half a");
  expect([send("c"), send("d"), send("b", false)]).toEqual(["b", "b", "b"]);
  expect(sent.map(({ ask }) => ask)).toEqual([{ type: "open", run: "b" }]);
  expect(send("d")).toBe("d");
});

test("it does move on if the run with the draft has been deleted", async () => {
  const { connection, sent, send } = following();
  keepDraft("gone", "note", "half a");
  expect([send("gone"), send("next")]).toEqual(["gone", "gone"]);
  connection.receive({ type: "reply", id: sent[0].id, answer: { type: "refusal", message: "" } });
  await Promise.resolve();
  expect(connection.run?.head.run?.id).toBe("next");
});
