// Compiled and never run: the published types must serve without a cast.

import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { Command, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { createGate } from "dimgate";
import { type ApprovalResponse, gatedToolNode, gateMiddleware } from "dimgate/langgraph";
import { LangChainROAWrapper } from "dimgate/roa";
import { createAgent, tool, toolCallLimitMiddleware } from "langchain";
import { z } from "zod";

declare const model: BaseChatModel;
const gate = await createGate({ policy: "dimgate.yaml" });
const tools = [tool(({ amount }) => `${amount}`, { name: "pay", schema: z.object({ amount: z.number() }) })];

const node = gatedToolNode(tools, {
  gate,
  agent: "bot",
  caller: ({ configurable }) => ({ role: configurable.role }),
});
new StateGraph(MessagesAnnotation).addNode("tools", node);
createReactAgent({ llm: model, tools: node });

const guard = gateMiddleware({ gate, agent: "bot", caller: async ({ context }) => ({ user: context.user }) });
await createAgent({ model, tools, middleware: [guard] }).invoke({
  messages: [{ role: "user", content: "hi" }],
});
const agent = createAgent({ model, tools, middleware: [toolCallLimitMiddleware({ runLimit: 9 }), guard] });
const resume: ApprovalResponse = { decisions: [{ type: "approve", by: "dana" }] };
(await agent.invoke(new Command({ resume }))).messages.at(-1)?.content;

const roa = new LangChainROAWrapper({ gate, agent: "bot", model, tools });
(await roa.run("Pay.", { executors: { pay: ({ amount }) => amount } })).outcomes[0]?.proposal.policy_kind;

// @ts-expect-error: an agent is required
gatedToolNode(tools, { gate });
