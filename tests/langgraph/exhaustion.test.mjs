// A model that is refused three turns in a row is stopped.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { call, controls, entries, lib, loop, told, world } from "./kit.mjs";

const rules = { pay: { rules: [{ require: "args.amount <= 100" }] } };
const pay = (amount) => call("pay", { amount });
const stubborn = () => [pay(500)];
const endings = ({ messages }) =>
  messages.flatMap(({ content }, index) => (/^I stopped/.test(content) ? [messages.length - index] : []));

for (const entry of entries) {
  describe(entry.name, () => {
    test("the run ends with a final message, and new input gives new tries", async () => {
      const { start, model, interrupts } = await world(entry, { rules, script: stubborn });
      const state = await start();
      assert.deepEqual([model.asked, endings(state), state.messages.at(-1).getType()], [3, [1], "ai"]);
      assert.deepEqual(await interrupts(), []);
      assert.deepEqual(told(await start()), Array(6).fill("RULE_FAILED"));
    });

    test("a streamed run ends too, and shows the refusals and the final message", async () => {
      const { graph, model, thread } = await world(entry, { rules, script: stubborn });
      let streamed = "";
      const config = { ...thread, streamMode: ["messages", "updates"] };
      for await (const [mode, chunk] of await graph.stream(
        { messages: [new lib.HumanMessage("go")] },
        config,
      ))
        if (mode === "messages") streamed += chunk[0].content;
      assert.match(streamed, /(did not run.*){3}I stopped/);
      assert.equal(model.asked, 3);
    });

    test("it ends without a thread too, and each run has its own tries", async () => {
      const { start, model } = await world(entry, { rules, script: stubborn, checkpointer: undefined });
      for (const asked of [3, 6])
        assert.deepEqual(
          [endings(await start({ configurable: { thread_id: undefined } })), model.asked],
          [[1], asked],
        );
    });

    test("turns of several calls end with one final message, after every reply", async () => {
      const { start, model } = await world(entry, { rules, script: () => [pay(500), pay(600)] });
      assert.deepEqual([endings(await start()), model.asked], [[1], entry.splits && !entry.isAgent ? 4 : 3]);
    });

    test("one call that goes through keeps the run alive", async () => {
      const script = [[pay(500)], [pay(500)], [pay(500), pay(1)], [pay(500)], [pay(500)]];
      const state = await (await world(entry, { rules, script })).start();
      assert.deepEqual([endings(state), state.messages.at(-1).content], [[], "done"]);
    });

    test("a subgraph ends, and its parent goes on", async () => {
      const { graph } = await world(entry, { rules, script: stubborn, checkpointer: undefined });
      const parent = new lib.StateGraph(lib.MessagesAnnotation)
        .addNode("child", graph.graph ?? graph)
        .addNode("next", () => ({ messages: [new lib.AIMessage("next")] }))
        .addEdge("__start__", "child")
        .addEdge("child", "next");
      assert.deepEqual(endings(await controls(parent.compile()).start()), [2]);
    });

    test("the gate adds no step to a turn", async () => {
      const { start, model } = await world(entry, { rules, script: () => [pay(1)] });
      await assert.rejects(start({ recursionLimit: 25 }), { name: "GraphRecursionError" });
      assert.equal(model.asked, 13);
    });
  });
}

test("a node that is wrapped in a function cannot cut the edges, and fails the run one turn later", async () => {
  const build = ({ model, tools, options }) => {
    const node = lib.gatedToolNode(tools, options);
    return loop(model, (state, config) => node.invoke(state, config));
  };
  const { start, model } = await world({ build }, { rules, script: stubborn });
  await assert.rejects(start(), /REASONING_EXHAUSTION/);
  assert.equal(model.asked, 4);
});
