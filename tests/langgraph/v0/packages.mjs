// The packages as this folder resolves them: LangGraph.js 0.2 with zod 3.

export { BaseChatModel } from "@langchain/core/language_models/chat_models";
export { AIMessage, AIMessageChunk, HumanMessage, ToolMessage } from "@langchain/core/messages";
export { RunnableLambda } from "@langchain/core/runnables";
export { StructuredTool, tool } from "@langchain/core/tools";
export { Command, interrupt, MemorySaver, MessagesAnnotation, Send, StateGraph } from "@langchain/langgraph";
export { createReactAgent, ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
export * as dimgate from "dimgate";
export { gatedToolNode, gateMiddleware } from "dimgate/langgraph";
export * as soa from "dimgate/soa";
export { z } from "zod";
