// Screens on tool results, and a gate that decides by the registry.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, entries, lib, policyOf, repliesIn, world } from "./kit.mjs";

const screens = [
  { name: "cards", stage: "output", action: "redact", pattern: String.raw`\d{16}` },
  { name: "keys", stage: "output", action: "block", pattern: "sk-" },
];
const CARD = "4111111111111111";

for (const entry of entries) {
  test(`${entry.name}: the model, the checkpoint and the store get a result only as screened`, async () => {
    const toolMessage = (content, { toolCall }) =>
      new lib.ToolMessage({ content, tool_call_id: toolCall.id });
    const bodies = {
      text: () => `card ${CARD}`,
      blocks: () => [
        { type: "text", text: CARD },
        { type: "row", card: CARD },
      ],
      command: (_, config) => new lib.Command({ update: { messages: [toolMessage(CARD, config)] } }),
      plainCommand: (_, { toolCall }) =>
        new lib.Command({
          update: [["messages", { role: "tool", content: CARD, tool_call_id: toolCall.id }]],
        }),
      key: () => "sk-live",
      fails: () => assert.fail(CARD),
      plain: () => "ok",
    };
    const names = Object.keys(bodies);
    const { start, ran, journal, graph, thread } = await world(entry, {
      rules: Object.fromEntries(names.map((name) => [name, {}])),
      policy: { screens },
      tools: Object.fromEntries(names.map((name) => [name, { body: bodies[name] }])),
      script: [names.map((name) => call(name, { amount: 1 }))],
    });
    const said = repliesIn(await start()).map(({ content }) => content);
    for (const expected of [
      /^card \[REDACTED\]$/,
      /^\[REDACTED\]$/,
      /`key` ran, but .* withheld/,
      /^ok$/,
      /Error.*REDACTED/,
    ])
      assert.ok(
        said.some((content) => expected.test(content)),
        `${expected} in ${said}`,
      );
    const entries = await journal();
    const kept = [(await (graph.graph ?? graph).getState(thread)).values, entries];
    assert.doesNotMatch(JSON.stringify(kept), /41111111|sk-live/);
    assert.deepEqual([ran.length, entries.filter(({ status }) => status === "succeeded").length], [7, 6]);
  });
}

test("a gate without a policy follows the registry, and needs a thread for a limit per flow", async () => {
  const script = [[call("pay", { amount: 1 })]];
  const { gate, send, ran } = await world(entries[0], {
    rules: { pay: {} },
    script,
    gate: { policy: undefined },
    checkpointer: undefined,
  });
  const start = (thread_id) =>
    send({ messages: [new lib.HumanMessage("go")] }, { configurable: { thread_id } });
  await start("before");
  await gate.registry.push(policyOf({ pay: {} }, { limits: [{ name: "n", max: 1, per: "flow" }] }));
  await assert.rejects(start(undefined), /thread_id/);
  await start("after");
  assert.equal(ran.length, 1);
});
