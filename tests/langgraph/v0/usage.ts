// Compiled and never run: the published types must serve without a cast.

import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { createGate } from "dimgate";
import { gatedToolNode } from "dimgate/langgraph";
import { z } from "zod";

declare const llm: BaseChatModel;
const gate = await createGate({ policy: "dimgate.yaml" });
const tools = [tool(({ amount }) => `${amount}`, { name: "pay", schema: z.object({ amount: z.number() }) })];

const node = gatedToolNode(tools, { gate, agent: "bot" });
new StateGraph(MessagesAnnotation).addNode("tools", node);
createReactAgent({ llm, tools: node });
