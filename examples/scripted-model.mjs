import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";

/** Stands in for any chat model with `bindTools(tools)`. Each turn is a tool call, or a text. */
export class ScriptedModel extends BaseChatModel {
  #turns;

  constructor(turns) {
    super({});
    this.#turns = [...turns];
  }

  _llmType() {
    return "scripted";
  }

  async _generate() {
    const turn = this.#turns.shift();
    const message = new AIMessage(
      typeof turn === "string" ? turn : { content: "", tool_calls: [{ id: crypto.randomUUID(), ...turn }] },
    );
    return { generations: [{ text: message.text, message }] };
  }
}
