// The packages as this folder resolves them: LangGraph.js 1 with zod 4, from the root.

export { BaseChatModel } from "@langchain/core/language_models/chat_models";
export { AIMessage, AIMessageChunk, HumanMessage, ToolMessage } from "@langchain/core/messages";
export { RunnableLambda } from "@langchain/core/runnables";
export { StructuredTool, tool } from "@langchain/core/tools";
export { Command, interrupt, MemorySaver, MessagesAnnotation, Send, StateGraph } from "@langchain/langgraph";
export { createReactAgent, ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
export { ChatOllama } from "@langchain/ollama";
export * as dimgate from "dimgate";
export { gatedToolNode, gateMiddleware } from "dimgate/langgraph";
export * as soa from "dimgate/soa";
export * as langchain from "langchain";
export { z } from "zod";
