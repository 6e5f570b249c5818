import { expect, test, vi } from "vitest";
import { stepLines } from "../src/model/comparison";
import { diffWords } from "../src/model/diff";
import { Filter } from "../src/model/filter";
import { forkCode } from "../src/model/fork";
import { callBefore } from "../src/model/pauses";
import { Session } from "../src/model/session";
import { frame, host, span } from "./frames";

vi.stubGlobal("requestAnimationFrame", () => 0);

const unused = { input_tokens: null, output_tokens: null, cost_usd: null };
const ended = (id, seq, end_seq, fields) =>
  span(id, { seq, time: seq, end_seq, end: end_seq, earlier: null, ...unused, ...fields });
const reports = (until, name, tokens, cost_usd) => ({
  input_tokens: tokens,
  output_tokens: 1,
  cost_usd,
  earlier: [{ until, name, ...unused }],
});

function session(extras) {
  const made = new Session(host(extras));
  const rows = {
    status: "finished",
    spans: [
      ended("agent", 1, 12, reports(12, "agent", 999, null)),
      ended("chat", 2, 4, { parent: "agent", ...reports(4, "untitled", 10, 0.5) }),
      ended("tool", 6, 10, { parent: "agent", failed: true, error: "Timeout" }),
    ],
    events: [
      { seq: 5, time: 5, span: "agent" },
      { seq: 13, time: 13, span: "agent" },
    ],
    memory: [
      { seq: 0, time: 0, id: "old", span: null, entry: { content: "old" } },
      { seq: 7, time: 7, id: "new", span: "tool", entry: { content: "new" } },
      { seq: 11, time: 11, id: "old", span: "agent", entry: null },
    ],
    versions: [8, 9].map((seq) => ({ seq, time: seq, span: "tool", name: "a", version: seq - 7 })),
  };
  const first = frame(0, 1, rows);
  first.head.events = 2;
  made.connection.receive(first);
  return made;
}

function at(shown, seq) {
  shown.seek(seq);
  return shown.connection.run;
}

test("a span that was open is running, without what it got later", () => {
  const shown = session();
  const lines = (seq) =>
    at(shown, seq)
      .tree.layout(new Filter(), new Set())
      .map(({ row }) => `${row.name} ${shown.connection.status(row)}`);
  expect(lines(0)).toEqual([]);
  expect(lines(3)).toEqual(["agent running", "untitled running"]);
  expect(lines(10)).toEqual(["agent running", "chat ok", "tool error"]);
  expect(lines(9)).toEqual(["agent running", "chat ok", "tool running"]);
  const { tree } = shown.connection.run;
  expect([tree.errors, tree.open, tree.get("tool").row.error]).toEqual([0, 2, null]);
  expect(shown.connection.duration(tree.get("tool").row)).toBe(3);
  expect(tree.layout(new Filter("timeout"), new Set())).toEqual([]);
  expect(lines(null)).toEqual(["agent ok", "chat ok", "tool error"]);
});

test("tokens count once, from the record that reported them", () => {
  const shown = session();
  expect(at(shown, 3).totals).toMatchObject({ input_tokens: 0, cost_usd: null });
  expect(at(shown, 4).totals).toMatchObject({ input_tokens: 10, cost_usd: 0.5 });
  expect(at(shown, 12).totals.input_tokens).toBe(10);
  expect(at(shown, null).tree.get("agent").usage.input_tokens).toBe(10);
});

test("events, memories and artifacts go back, and come again", () => {
  const shown = session();
  const state = (seq) => {
    const { eventCount, entries, artifacts, bySpan } = at(shown, seq);
    const versions = artifacts.get("a")?.length;
    return [eventCount, [...entries.keys()], versions, bySpan.versions.get("tool")?.length];
  };
  expect(state(8)).toEqual([1, ["old", "new"], 1, 1]);
  expect(state(0)).toEqual([0, ["old"], undefined, undefined]);
  expect(state(13)).toEqual([2, ["new"], 2, 2]);
  expect(state(null)).toEqual(state(13));
});

test("details keep the prompt and lose the answer", () => {
  const shown = session();
  shown.connection.run.all.keepDetail({
    id: "chat",
    changed_seq: 4,
    input_seq: 2,
    messages: [{ answer: false }, { answer: true }],
    output: "answer",
    error: { type: "Late" },
    attributes: { first: 1, updated: 2, last: 3 },
    late: { updated: 3, last: 4 },
    moments: [{ seq: 3 }, { seq: 4 }],
  });
  const detail = at(shown, 3).detail("chat");
  expect(detail).toMatchObject({ messages: [{ answer: false }], output: null, error: null });
  expect([detail.attributes, detail.moments]).toEqual([{ first: 1, updated: 2 }, [{ seq: 3 }]]);
  expect(at(shown, 4).detail("chat").output).toBe("answer");
});

test("a span whose parent was recorded after it is a root until then", () => {
  const shown = new Session(host());
  const spans = [ended("child", 1, 2, { parent: "late" }), ended("late", 3, 4, { parent: null })];
  shown.connection.receive(frame(0, 1, { spans }));
  expect(at(shown, 2).tree.get("child")).toMatchObject({ depth: 0, lacksParent: true });
  expect(at(shown, 3).tree.get("child")).toMatchObject({ depth: 1, lacksParent: false });
});

test("the moment holds while the run grows, and ends with another run", () => {
  const shown = session();
  shown.seek(5);
  shown.connection.receive(frame(1, 2, { spans: [ended("more", 14, 15)] }));
  expect(shown.connection.run.tree.size).toBe(2);
  shown.connection.receive(frame(0, 3, { run: "other" }));
  expect(shown.connection.moment.value).toBe(null);
});

test("steps pass over records that show nothing, and playing ends in the present", () => {
  vi.useFakeTimers();
  const seen = [];
  const { player } = session({ onSeek: (seq) => seen.push(seq) });
  player.goTo(2);
  player.step(true);
  player.leap(true);
  player.step(false);
  expect(seen.splice(0)).toEqual([2, 4, 10, 9]);
  player.speed.value = 2;
  player.toggle();
  vi.advanceTimersByTime(250);
  expect(player.position).toBe(11);
  vi.advanceTimersByTime(1000);
  expect([seen, player.playing.value]).toEqual([[10, 11, 12, 13, null], false]);
  vi.useRealTimers();
});

test("a command ends with its outcome, or with the connection", async () => {
  const { connection, host: peer } = session();
  const [answered, cut] = [connection.command({}), connection.command({})];
  connection.receive({ ...frame(1, 2), outcomes: { [peer.sent[0].id]: { state: "unowned" } } });
  connection.disconnect();
  expect([(await answered).state, (await cut).state]).toEqual(["unowned", "failed"]);
});

test("the code of a fork holds no recorded text", () => {
  const run = { id: "ab12", script: "$(rm x).py" };
  expect(forkCode(run, span("cd34", { cell: null }))).toContain("workbench run SCRIPT --replay");
  expect(forkCode(run, span('x"); print("'))).toBe(null);
});

test("the code of a fork is a magic for a cell, and a command for a script", () => {
  const [run, fork] = [{ id: "ab12", script: "agent.py" }, "ab12 --fork-at cd34 --pause"];
  expect(forkCode(run, span("cd34", { cell: 3 }))).toBe(`%workbench replay ${fork}`);
  expect(forkCode(run, span("cd34", { cell: null }), "'my runs'")).toBe(
    `workbench run agent.py --replay ${fork} --store 'my runs' --`,
  );
});

function stepsBack(...calls) {
  const nodes = new Map();
  for (const [id, seq, end_seq, parent] of calls) {
    const latest = { id, kind: "tool", seq, end_seq, cell: 1, effect: "recorded" };
    nodes.set(id, { latest, above: nodes.get(parent) });
  }
  return [...nodes.values()].map(({ latest }) => callBefore({ tree: { nodes } }, latest)?.id);
}

test("a step back goes to a whole call, or within the one around the pause", () => {
  const inside = [
    ["think", 2, 3, "refund"],
    ["mail", 4, 5, "refund"],
  ];
  expect(stepsBack(["refund", 1, 6], ...inside, ["close", 7, null])).toEqual([
    undefined,
    "refund",
    "think",
    "refund",
  ]);
});

test("a step back passes over the calls that run beside the pause", () => {
  const beside = [
    ["oman", 3, 9],
    ["look", 4, 5, "oman"],
    ["vietnam", 6, null],
    ["libya", 7, null],
  ];
  expect(stepsBack(["plan", 1, 2], ...beside).slice(3)).toEqual(["plan", "plan"]);
});

test("only differences keeps their ancestors, and words are marked on their own side", () => {
  const steps = { parents: [null, 0, 0, 2], statuses: ["same", "same", "same", "added"] };
  const indexes = (...options) => stepLines(steps, ...options).map(({ index }) => index);
  expect(indexes(true, new Set())).toEqual([0, 2, 3]);
  expect(indexes(false, new Set([2]))).toEqual([0, 1, 2]);
  const marked = diffWords("it is cold today", "it is warm today").map((side) =>
    side.filter((words) => words.marked).map((words) => words.text),
  );
  expect(marked).toEqual([["cold"], ["warm"]]);
});
