// The limits of docs/roa.md.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { LangChainROAWrapper } from "../../dist/roa/index.js";
import { bench, journal } from "../../js/test/support.mjs";
import { edge } from "./edge.mjs";
import { listOf, MIB, policyOf } from "./inputs.mjs";

const PROPOSAL = { action: "pay", params: {}, reason: "It is due.", confidence: 1 };
const REPLY = JSON.stringify(PROPOSAL);

/** Gives its replies in order, the last of them for ever, and keeps the last prompt. */
class Model extends BaseChatModel {
  constructor(replies) {
    super({});
    this.replies = replies;
  }

  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate([system]) {
    this.prompt = system.text;
    const message = new AIMessage(this.replies.length > 1 ? this.replies.shift() : this.replies[0]);
    return { generations: [{ text: "", message }] };
  }
}

async function agent(t, replies, options) {
  const { gate } = await bench(t, policyOf({ pay: {}, look: { effect: "read" } }));
  const model = new Model(replies);
  return { gate, model, roa: new LangChainROAWrapper({ gate, agent: "a", model, mode: "text", ...options }) };
}

async function propose(t, replies, options) {
  const { proposals, failure } = await (await agent(t, replies, options)).roa.propose("Pay.");
  return failure ? `${failure.code} ${failure.reason}` : `OK ${proposals.length}`;
}

edge(
  "proposals in a reply",
  { most: 100, within: /^OK 100$/, past: /^UNREADABLE_REPLY .*100 proposals/ },
  (n, t) => propose(t, [JSON.stringify({ proposals: listOf(n, (at) => ({ ...PROPOSAL, params: { at } })) })]),
);

edge("bytes of a reply", { most: 8 * MIB, within: /^OK 1$/, past: /^UNREADABLE_REPLY .*8 MiB/ }, (bytes, t) =>
  propose(t, [REPLY.padStart(bytes, "x")]),
);

edge(
  "calls of the model in a turn",
  { most: 20, within: /^OK 1$/, past: /^REASONING_EXHAUSTION/ },
  (calls, t) => {
    const calling = (name, args, id) => ({ content: "", tool_calls: [{ name, args, id }] });
    const reads = listOf(calls - 1, (at) => calling("look", { at }, `c${at}`));
    const tools = [tool(() => "Nothing.", { name: "look", schema: { type: "object" } })];
    return propose(t, [...reads, calling("Submit_Policy_Proposal", PROPOSAL, "last")], {
      mode: "tools",
      tools,
    });
  },
);

edge(
  "bytes of a text in the journal",
  { most: MIB, within: /^1048576 x!,1048576 1}$/, past: /^1048576 xx,1048576 :1$/ },
  async (bytes, t) => {
    const { gate, roa } = await agent(t, [REPLY.padStart(bytes, "x")]);
    await roa.propose("!".padStart(bytes, "x"));
    const { input, text } = (await journal(gate)).find(({ kind }) => kind === "model").payload;
    return [input, text].map((kept) => `${kept.length} ${kept.slice(-2)}`);
  },
);

edge(
  "decisions that an agent is reminded of",
  { most: 20, within: /^20$/, past: /^20$/ },
  async (memory, t) => {
    const { roa, model } = await agent(t, [REPLY], { memory });
    for (let run = 0; run < 23; run++) await roa.run(`Pay ${run}.`, { executors: { pay: () => "paid" } });
    return model.prompt.match(/ACCEPT/g).length;
  },
);
