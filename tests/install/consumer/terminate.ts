import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import type { gatedToolNode } from "dimgate/langgraph";
import type { PermissionAwareToolNode } from "dimgate/soa";
import { z } from "zod";
import { args } from "./finops.js";

export const tools = [
  tool(() => "terminated", { name: "TERMINATE", schema: z.object({ resource_id: z.string() }) }),
];

/** Sends the call through a graph that has this tool node, and gives the reply. */
export async function terminate(node: ReturnType<typeof gatedToolNode> | PermissionAwareToolNode) {
  const graph = new StateGraph(MessagesAnnotation).addNode("tools", node).addEdge(START, "tools").compile();
  const call = new AIMessage({ content: "", tool_calls: [{ id: "1", name: "TERMINATE", args }] });
  return (await graph.invoke({ messages: [call] })).messages.at(-1)?.text;
}
