import { FakeListChatModel } from "@langchain/core/utils/testing";
import { LangChainROAWrapper } from "dimgate/roa";
import { agent, args, gate } from "./finops.js";

const reply = JSON.stringify({ action: "TERMINATE", ...args, reason: "idle", confidence: 1 });
const model = new FakeListChatModel({ responses: [reply] });
const { outcomes } = await new LangChainROAWrapper({ gate, agent, model, mode: "text" }).run("Save money.");
console.log(outcomes[0]?.code);
