// A chat model that streams a script, on either line of LangGraph.

import { lib } from "../langgraph/kit.mjs";

export class StreamingModel extends lib.BaseChatModel {
  /** Each turn has `chunks` of text and `calls`, or an `error`. */
  constructor(turns) {
    super({});
    this.turns = turns;
  }

  _llmType() {
    return "streaming";
  }

  async *_streamResponseChunks(messages, _options, runManager) {
    const {
      chunks = [],
      calls = [],
      error,
    } = this.turns[messages.filter((one) => one.getType() === "ai").length];
    if (error) throw error;
    const tool_call_chunks = calls.map(({ id, name, args }, index) => ({
      id,
      name,
      index,
      args: JSON.stringify(args),
    }));
    const parts = [...chunks.map((content) => ({ content })), { content: "", tool_call_chunks }];
    for (const fields of parts) {
      const chunk = { text: fields.content, message: new lib.AIMessageChunk(fields) };
      yield { ...chunk, concat: (next) => joined(chunk, next) };
      await runManager?.handleLLMNewToken(fields.content, undefined, undefined, undefined, undefined, {
        chunk,
      });
    }
  }

  async _generate() {
    throw new Error("this model only streams");
  }
}

function joined(first, second) {
  const chunk = { text: first.text + second.text, message: first.message.concat(second.message) };
  return { ...chunk, concat: (next) => joined(chunk, next) };
}

export const streamOf = (graph, config) =>
  graph.streamEvents({ messages: [new lib.HumanMessage("go")] }, { version: "v2", ...config });

/** Answers the first approval that the gate comes to list. */
export async function answerNext(gate, answer) {
  for (;;) {
    const [approval] = await gate.approvals.list();
    if (approval) return gate.approvals.resolve(approval.id, { by: "dana", ...answer });
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}
