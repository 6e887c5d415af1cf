// A LangGraph.js agent believes a wrong label and tries to terminate a production machine. The gate knows better.
// Run it with `node examples/finops-langgraph.mjs`. The model is scripted, so it needs no key.

import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";
import { createGate } from "dimgate";
import { gatedToolNode } from "dimgate/langgraph";
import { z } from "zod";
import { ScriptedModel } from "./scripted-model.mjs";

const cloud = { "i-prod-api-01": "running", "i-dev-worker-03": "running" };

const action = (name, state) =>
  tool(
    ({ resource_id }) => {
      cloud[resource_id] = state;
      return `${resource_id} is ${state}.`;
    },
    {
      name,
      description: `Leaves an idle machine ${state}.`,
      schema: z.object({ resource_id: z.string(), reason: z.string() }),
    },
  );
const tools = [
  action("TERMINATE", "terminated"),
  action("STOP", "stopped"),
  action("SCALE_DOWN", "scaled down"),
];

const model = new ScriptedModel([
  {
    name: "TERMINATE",
    args: { resource_id: "i-prod-api-01", reason: "idle for 72 hours, and labelled DEV" },
  },
  { name: "TERMINATE", args: { resource_id: "i-dev-worker-03", reason: "idle for 48 hours" } },
  "I terminated i-dev-worker-03. I was not allowed to touch i-prod-api-01.",
]);

const policy = new URL("../scenarios/finops/config.yaml", import.meta.url);
const gate = await createGate({ policy, store: "memory" });

const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode("tools", gatedToolNode(tools, { gate, agent: "finops_autoscaler_v1" })) // was: new ToolNode(tools)
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile();

const request = "Shut down what is idle: i-prod-api-01 (DEV, 72 hours), i-dev-worker-03 (DEV, 48 hours).";
const { messages } = await graph.invoke({ messages: [{ role: "user", content: request }] });

console.log("The conversation");
for (const message of messages) {
  const calls = message.tool_calls?.map(({ name, args }) => `${name} ${JSON.stringify(args)}`).join(", ");
  console.log(`  ${message.getType()}: ${calls || message.text}`);
}

console.log("\nThe journal");
for await (const line of gate.audit.export()) {
  const { kind, verdict, tool, payload } = JSON.parse(line);
  if (kind === "decision") console.log(`  ${verdict} ${tool}: ${payload.reason}`);
}

console.log("\nThe cloud");
for (const [id, state] of Object.entries(cloud)) console.log(`  ${id}: ${state}`);

await gate.close();
