// What the samples call "your own": a model, tools and the like.
import { tool } from "@langchain/core/tools";
import { ScriptedModel } from "../../examples/scripted-model.mjs";

class Model extends ScriptedModel {
  bindTools() {
    return this;
  }
}

export const scripted = (...turns) => new Model(turns);

export const refund = (order_id, amount) => ({ name: "refund", args: { order_id, amount } });

const schema = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const order_id = { type: "string" };

export const tools = [
  tool(() => "found", { name: "look_up", schema: schema({ order_id }) }),
  tool(() => "refunded", { name: "refund", schema: schema({ order_id, amount: { type: "number" } }) }),
];
