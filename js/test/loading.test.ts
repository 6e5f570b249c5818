import { expect, test, vi } from "vitest";
import { connect, frame, span } from "./frames";

vi.stubGlobal("requestAnimationFrame", () => 0);

test.each([
  ["finished", false, "interrupted"],
  ["running", true, "running"],
])("a %s run that is loading is not followed, and its clock stands", (status, live, open) => {
  const connection = connect();
  const first = frame(0, 1, { status, spans: [span("a")] });
  first.head.loading = { records: 100, whole: null };
  connection.receive(first);
  const { row } = connection.run.tree.get("a");
  expect([connection.live, connection.status(row), connection.now]).toEqual([
    false,
    "running",
    500,
  ]);
  connection.receive(frame(1, 2, { status }));
  expect([connection.live, connection.status(row)]).toEqual([live, open]);
});
