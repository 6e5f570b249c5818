// Generates the TypeScript types of the views' and the panel's messages from their Python structs.
import { schemaOf, writeTypes } from "./schemas.js";

// A dictionary of anything would otherwise become `{}`.
const opened = (_, part) =>
  part?.type === "object" && Object.keys(part).length === 1
    ? { ...part, additionalProperties: true }
    : part;

await writeTypes("src/protocol/index.ts", "workbench/views/protocol/", "Protocol", {
  ...schemaOf("workbench.views.protocol.schema", opened),
  type: "object",
});

const { $defs } = schemaOf("workbench.server.messages");
await writeTypes("src/hosts/lab/protocol.ts", "workbench/server/messages.py", "PanelData", {
  $defs,
  anyOf: Object.keys($defs).map((name) => ({ $ref: `#/$defs/${name}` })),
});
