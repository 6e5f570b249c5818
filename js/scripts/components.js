// Generates the components' TypeScript types, and the schema that checks them, from their models.
import { writeFileSync } from "node:fs";
import { format } from "prettier";
import { schemaOf, style, writeTypes } from "./schemas.js";

const schema = schemaOf("workbench.components.catalog", (key, value) =>
  key === "title" && typeof value === "string" ? undefined : value,
);
const json = await format(JSON.stringify(schema), { ...style, parser: "json" });
writeFileSync("src/protocol/components.json", json);

await writeTypes("src/protocol/components.ts", "workbench/components/data.py", "ComponentData", {
  ...schema,
  type: "object",
});
