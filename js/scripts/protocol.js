// Generates the TypeScript types of the views' and the panel's messages from their Python structs.
import { schemaOf, writeTypes } from "./schemas.js";

await writeTypes("src/protocol/index.ts", "workbench/views/protocol.py", "Protocol", {
  ...schemaOf("workbench.views.protocol"),
  type: "object",
});

const { $defs } = schemaOf("workbench.server.messages");
await writeTypes("src/hosts/lab/protocol.ts", "workbench/server/messages.py", "PanelData", {
  $defs,
  anyOf: Object.keys($defs).map((name) => ({ $ref: `#/$defs/${name}` })),
});
