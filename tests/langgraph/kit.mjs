// Real graphs around a scripted model, and tools that record their calls.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const isV1 = process.env.LANGGRAPH_LINE !== "v0";
export const lib = await import(isV1 ? "./v1/packages.mjs" : "./v0/packages.mjs");
const { AIMessage, Command, HumanMessage, MemorySaver, MessagesAnnotation, StateGraph, z } = lib;

/** Answers with the turn of the script that the conversation has reached, so that a new process can go on. */
export class ScriptedModel extends lib.BaseChatModel {
  asked = 0;

  /** A turn is a list of calls, or a message. `script` is a list of turns, or a function of their number. */
  constructor(script) {
    super({});
    this.turnAt = Array.isArray(script) ? (index) => script[index] : script;
  }

  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate(messages) {
    this.asked++;
    const turn =
      this.turnAt(messages.filter((message) => message.getType() === "ai").length) ?? new AIMessage("done");
    const message = Array.isArray(turn) ? new AIMessage({ content: "", tool_calls: turn }) : turn;
    return { generations: [{ text: "", message }] };
  }
}

let calls = 0;
export const call = (name, args = {}, id = `call_${++calls}`) => ({ type: "tool_call", name, args, id });

export function loop(model, node, { checkpointer, ...nodeOptions } = {}) {
  return new StateGraph(MessagesAnnotation)
    .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode("tools", node, nodeOptions)
    .addEdge("__start__", "model")
    .addConditionalEdges("model", lib.toolsCondition)
    .addEdge("tools", "model")
    .compile({ checkpointer });
}

const react =
  (version) =>
  ({ model, tools, options, checkpointer }) =>
    lib.createReactAgent({ llm: model, tools: lib.gatedToolNode(tools, options), checkpointer, version });

const agent =
  (version) =>
  ({ model, tools, options, checkpointer, before = [], after = [] }) => {
    const middleware = [...before, lib.gateMiddleware(options), ...after];
    return lib.langchain.createAgent({ model, tools, checkpointer, version, middleware });
  };

/**
 * Each way to put a gate into a graph. With `splits`, every call is a task of its own. With `dropsOldIds`,
 * LangChain skips a call whose id an earlier turn had, before any middleware sees it.
 */
export const entries = [
  {
    name: "a hand-built graph",
    build: ({ model, tools, options, checkpointer }) =>
      loop(model, lib.gatedToolNode(tools, options), { checkpointer }),
  },
  { name: "createReactAgent", build: react("v1") },
  ...(isV1
    ? [
        { name: "createReactAgent v2", build: react("v2"), splits: true },
        { name: "createAgent", build: agent("v2"), splits: true, isAgent: true },
        { name: "createAgent v1", build: agent("v1"), isAgent: true, dropsOldIds: true },
      ]
    : []),
];

/** A policy that grants `bot` all of `tools`. */
export function policyOf(tools, rest = {}) {
  const contract = { allowed_policy_types: Object.keys(tools) };
  return { agent: { agent_id: "bot", mission: "Help.", contract }, tools, ...rest };
}

export const amount = z.object({ amount: z.number() });

/**
 * A gated graph. `rules` is the policy's `tools`, and each gets a tool that takes an `amount` and says "ok",
 * unless `tools` gives it another `schema` or `body`. `ran` lists the name and arguments of each run.
 */
export async function world(
  entry,
  { rules, policy, tools = {}, script, gate: gateOptions, options, ...rest },
) {
  const gate = await lib.dimgate.createGate({
    policy: policyOf(rules, policy),
    store: "memory",
    ...gateOptions,
  });
  const ran = [];
  const made = Object.keys(rules).map((name) => {
    if (tools[name]?.invoke) return tools[name];
    const { body = () => "ok", ...fields } = tools[name] ?? {};
    const record = (args, config) => {
      ran.push([name, structuredClone(args)]);
      return body(args, config);
    };
    return lib.tool(record, { name, description: name, schema: amount, ...fields });
  });
  const model = new ScriptedModel(script);
  const parts = { model, tools: made, options: { gate, agent: "bot", ...options } };
  const graph = entry.build({ checkpointer: new MemorySaver(), ...parts, ...rest });
  return { ...parts, gate, ran, graph, ...controls(graph), journal: () => journalOf(gate) };
}

export function controls(graph, thread = { configurable: { thread_id: "t" } }) {
  const state = () => (graph.graph ?? graph).getState(thread);
  const send = (input, config) =>
    graph.invoke(input, { ...config, configurable: { ...thread.configurable, ...config?.configurable } });
  /** Those of tasks that have since been answered stay listed, with a result. */
  const interrupts = async () =>
    (await state()).tasks.flatMap((task) => (task.result ? [] : task.interrupts));
  return {
    thread,
    send,
    interrupts,
    start: (config) => send({ messages: [new HumanMessage("go")] }, config),
    resume: (resume, config) => send(new Command({ resume }), config),
    requests: async () => (await interrupts()).flatMap(({ value }) => value.actionRequests),
  };
}

export async function journalOf(gate) {
  const entries = [];
  for await (const line of gate.audit.export()) entries.push(JSON.parse(line));
  return entries;
}

export const repliesIn = ({ messages }) => messages.filter((message) => message.getType() === "tool");

/** For each reply, the code of its refusal, or else its content. */
export const told = (state) =>
  repliesIn(state).map((reply) => reply.response_metadata?.dimgate?.code ?? reply.content);

export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A folder that lasts as long as the test. */
export function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), "dimgate-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}
