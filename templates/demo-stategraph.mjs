// A graph to start from. Its agent stands where a model would: it calls `echo` once with the user's words.
//
//   const toolNode = buildPermissionAwareToolNode({ tools: [echoTool], hook });
//   await buildGraph({ toolNode }).invoke({ messages: [{ role: "user", content: "hello" }] });

import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";

export const MessagesState = MessagesAnnotation;

export const echoTool = tool(({ input }) => `echoed: ${input}`, {
  name: "echo",
  description: "Says its input again.",
  schema: { type: "object", properties: { input: { type: "string" } }, required: ["input"] },
});

function agent({ messages }) {
  const last = messages.at(-1);
  // The caller has brought calls of its own.
  if (last?.tool_calls?.length) return { messages: [] };
  if (last?.getType() === "tool") return { messages: [new AIMessage({ content: last.content })] };
  const call = { id: `call_${messages.length}`, name: "echo", args: { input: last?.text ?? "" } };
  return { messages: [new AIMessage({ content: "", tool_calls: [call] })] };
}

export function buildGraph({ toolNode }) {
  return new StateGraph(MessagesState)
    .addNode("agent", agent)
    .addNode("tools", toolNode)
    .addEdge("__start__", "agent")
    .addConditionalEdges("agent", toolsCondition)
    .addEdge("tools", "agent")
    .compile();
}
