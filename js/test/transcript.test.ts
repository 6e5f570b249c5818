import { expect, test } from "vitest";
import { Phrase, plain } from "../src/model/text";
import { textOf, Transcript } from "../src/model/transcript";

function turn(number, fields = {}) {
  const entries = [{ message: number, mark: "prompt", parts: [0], uses: [] }];
  return { number, span: `s${number}`, seq: number, end_seq: null, folds: [], entries, ...fields };
}

function transcript(...turns) {
  const whole = new Transcript();
  whole.add([], turns);
  return whole;
}

test("a prompt is put together from the turns that it continues", () => {
  const whole = transcript(
    turn(1, { previous: null, kept: 0, rest: [0, 1, 2] }),
    turn(2, { previous: 1, kept: 3, rest: [3, 4] }),
    turn(3, { previous: 2, kept: 1, rest: [3, 5] }),
    turn(4, { previous: 3, kept: 2, rest: [6] }),
  );
  expect([2, 3, 4].map((number) => whole.prompt(whole.turn(number)))).toEqual([
    [0, 1, 2, 3, 4],
    [0, 3, 5],
    [0, 3, 6],
  ]);
});

test("sub-agents that ran side by side stand apart, and show their turns only when open", () => {
  const [a, b] = [{ span: "a" }, { span: "b" }];
  const whole = transcript(
    turn(1),
    ...[a, b, a].map((fold, at) => turn(at + 2, { folds: [fold] })),
  );
  const shown = (seq) =>
    whole
      .items(seq, (fold) => fold === a)
      .filter(({ kind }) => kind === "turn" || kind === "fold")
      .map(({ key }) => key);
  expect(shown(Infinity)).toEqual(["1", "a", "2", "4", "b"]);
  expect(shown(2)).toEqual(["1", "a", "2"]);
});

test("a result in JSON shows its numbers as they were written", () => {
  const content = '{"id": 12345678901234567890, "price": 1.10, "at": "Troms\\u00f8 2"}';
  expect(textOf({ type: "tool_result", content })).toBe(
    "id: 12345678901234567890\nprice: 1.10\nat: Tromsø 2",
  );
  expect(textOf({ type: "tool_result", content: "[007]" })).toBe("[007]");
  expect(textOf({ type: "text", content })).toBe(content);
});

test("a long message stays loaded when it is sent again, unless its words have changed", () => {
  const row = (content, cut) => ({ id: 0, role: "user", parts: [{ content }], cut });
  const whole = new Transcript();
  for (const each of [row("se", true), row("secret", false), row("se", true)])
    whole.add([each], []);
  expect(whole.part([0, 0]).content).toBe("secret");
  whole.add([row("[purged]", true)], []);
  expect(whole.part([0, 0]).content).toBe("[purged]");
});

test("a phrase is no pattern, and is found in data as it was typed", () => {
  const text = plain({ rows: [{ said: 'a "b" (2*3)', more: [] }] });
  expect(text).toBe('rows:\n  - said: a "b" (2*3)\n    more: []');
  expect(new Phrase('"B" (2*3)').count(`${text} ${text} "b" 223`)).toBe(2);
});
