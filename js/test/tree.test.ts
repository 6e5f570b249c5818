import { expect, test } from "vitest";
import { Filter } from "../src/model/filter";
import { SpanTree } from "../src/model/tree";
import { span } from "./frames";

function treeOf(...rows) {
  const tree = new SpanTree();
  for (const row of rows) tree.put(row);
  return tree;
}

const lines = (tree, filter = new Filter(), collapsed = []) =>
  tree.layout(filter, new Set(collapsed)).map((node) => " ".repeat(node.depth) + node.row.id);

test("a span without its parent is a marked root until the parent arrives", () => {
  const tree = treeOf(span("a"), span("c", { parent: "b", time: 2 }));
  expect(lines(tree)).toEqual(["a", "c"]);
  expect(tree.nodes.get("c").lacksParent).toBe(true);
  tree.put(span("b", { parent: "a", time: 1 }));
  expect(lines(tree)).toEqual(["a", " b", "  c"]);
  expect(tree.nodes.get("c").lacksParent).toBe(false);
});

test("spans that are each other's parents all stay visible", () => {
  const tree = treeOf(
    span("a", { parent: "b" }),
    span("b", { parent: "a" }),
    span("c", { parent: "c", time: 1 }),
  );
  expect(lines(tree)).toEqual(["a", " b", "c"]);
});

test("siblings are ordered by their start, not their arrival", () => {
  const tree = treeOf(
    span("r"),
    span("late", { parent: "r", time: 9 }),
    span("early", { parent: "r", time: 1 }),
  );
  expect(lines(tree)).toEqual(["r", " early", " late"]);
});

test("a changed span replaces its row and its share of the counts", () => {
  const tree = treeOf(span("a"), span("b"), span("a", { end: 5, failed: true }));
  expect([tree.nodes.size, tree.open, tree.errors]).toEqual([2, 1, 1]);
});

test("a filter keeps the ancestors of a match, even collapsed ones", () => {
  const tree = treeOf(
    span("r"),
    span("Find", { parent: "r", cell: 3 }),
    span("x", { parent: "r" }),
  );
  expect(lines(tree, new Filter(), ["r"])).toEqual(["r"]);
  expect(lines(tree, new Filter("running fIND"), ["r"])).toEqual(["r", " Find"]);
  expect(lines(tree, new Filter("", 3))).toEqual(["r", " Find"]);
  expect(lines(tree, new Filter("find", 4))).toEqual([]);
});

test("a root's scale covers a child that outlives it", () => {
  const tree = treeOf(
    span("r", { time: 10, end: 20 }),
    span("c", { parent: "r", time: 15, end: 40 }),
  );
  expect(tree.layout(new Filter(), new Set())[0]).toMatchObject({
    from: 10,
    until: 40,
    open: false,
  });
});

test("a chain of 100,000 spans does not overflow the stack", () => {
  const tree = new SpanTree();
  for (let n = 0; n < 100_000; n++) tree.put(span(`${n}`, { parent: n ? `${n - 1}` : null }));
  expect(tree.layout(new Filter(), new Set()).at(-1).depth).toBe(99_999);
});

test("the roots of one trace share a scale, and other traces have their own", () => {
  const tree = treeOf(
    span("a", { trace: "t", time: 0, end: 10, end_seq: 1 }),
    span("b", { trace: "u", time: 5, end: 7, end_seq: 1 }),
    span("c", { trace: "t", time: 30, end: 40, end_seq: 1 }),
  );
  const scale = (id) => [tree.get(id).root.from, tree.get(id).root.until];
  expect(["a", "b", "c"].map(scale)).toEqual([
    [0, 40],
    [5, 7],
    [0, 40],
  ]);
});
