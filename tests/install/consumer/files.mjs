// The exports that are files, and have no types.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { echoTool } from "dimgate/templates/demo-stategraph.mjs";

const read = (name) => readFileSync(new URL(import.meta.resolve(name)));

console.log(
  JSON.stringify({
    "./templates/*": await echoTool.invoke({ input: "hello" }),
    "./dimgate.wasm": createHash("sha256").update(read("dimgate/dimgate.wasm")).digest("hex"),
    "./policy.schema.json": JSON.parse(read("dimgate/policy.schema.json")),
    "./package.json": JSON.parse(read("dimgate/package.json")).version,
  }),
);
