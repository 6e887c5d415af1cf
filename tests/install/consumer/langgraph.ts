import { FakeListChatModel } from "@langchain/core/utils/testing";
import { gatedToolNode, gateMiddleware } from "dimgate/langgraph";
import { createAgent } from "langchain";
import { agent, gate } from "./finops.js";
import { terminate, tools } from "./terminate.js";

const model = new FakeListChatModel({ responses: [] });
createAgent({ model, tools, middleware: [gateMiddleware({ gate, agent })] });
console.log(await terminate(gatedToolNode(tools, { gate, agent })));
