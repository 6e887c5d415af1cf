// A write runs at most once, whatever makes its node run again.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { call, entries, isV1, latch, lib, loop, repliesIn, told, world } from "./kit.mjs";

const { AIMessage, Command, interrupt, MessagesAnnotation, StateGraph, ToolMessage } = lib;
const pay = (amount = 1) => call("pay", { amount });
const approve = { type: "approve" };

for (const entry of entries) {
  describe(entry.name, () => {
    test("after an exception, the model's retry cannot pay twice", async () => {
      const tools = { pay: { body: () => Promise.reject(new Error("timeout")) } };
      const { start, ran, gate } = await world(entry, {
        rules: { pay: {} },
        tools,
        script: [[pay()], [pay()]],
      });
      assert.deepEqual([told(await start())[1], ran.length], ["OUTCOME_UNKNOWN", 1]);
      assert.deepEqual(
        (await gate.deadLetters.list()).map(({ status, error }) => [status, error]),
        [["unknown", "timeout"]],
      );
    });

    test("an error after the body, or one that is null, leaves the outcome unknown", async () => {
      for (const tool of [{ responseFormat: "content_and_artifact" }, { body: () => Promise.reject(null) }]) {
        const { start, gate } = await world(entry, {
          rules: { pay: {} },
          tools: { pay: tool },
          script: [[pay()]],
        });
        assert.equal(repliesIn(await start())[0].status, "error");
        assert.equal((await gate.deadLetters.list())[0].status, "unknown");
      }
    });

    test("a tool can say that nothing ran, or that it failed, and may then be called anew", async () => {
      const endings = [
        () => Promise.reject(new lib.dimgate.NotRunError("offline")),
        (id) => new ToolMessage({ status: "error", content: "declined", tool_call_id: id }),
        () => "ok",
      ];
      const tools = { pay: { body: (_, { toolCall }) => endings.shift()(toolCall.id) } };
      const { start, journal } = await world(entry, {
        rules: { pay: {} },
        tools,
        script: [[pay()], [pay()], [pay()]],
      });
      await start();
      assert.deepEqual(
        (await journal()).flatMap(({ status }) => status ?? []),
        ["notRun", "failed", "succeeded"],
      );
    });

    test("an idempotent tool is retried under the same key", async () => {
      const keys = [];
      const body = (_, { configurable }) =>
        keys.push(configurable.idempotencyKey) === 1 ? Promise.reject(new Error("timeout")) : "ok";
      const { start } = await world(entry, {
        rules: { pay: { idempotent: true } },
        tools: { pay: { body } },
        script: [[pay()], [pay()], [pay(2)]],
      });
      await start();
      assert.deepEqual(
        keys.map((key) => key === keys[0]),
        [true, true, false],
      );
    });

    test("a business key gives a later call the first one's reply, under its own id", async () => {
      const byCommand = (_, { toolCall }) =>
        new Command({
          update: { messages: [new ToolMessage({ id: "r", content: "ok", tool_call_id: toolCall.id })] },
        });
      for (const body of [() => "ok", byCommand]) {
        const calls = [pay(), pay()];
        const { start, ran } = await world(entry, {
          rules: { pay: { key: "args.amount" } },
          tools: { pay: { body } },
          script: calls.map((one) => [one]),
        });
        const replies = repliesIn(await start()).map((reply) => [reply.tool_call_id, reply.content]);
        assert.deepEqual([replies, ran.length], [calls.map(({ id }) => [id, "ok"]), 1]);
      }
    });

    test("an abort leaves the outcome unknown until an operator settles it", async () => {
      const [started, finish, abort] = [latch(), latch(), new AbortController()];
      const body = () => {
        started.open();
        return finish.opened;
      };
      const { start, send, ran, gate, graph, thread } = await world(entry, {
        rules: { pay: {} },
        tools: { pay: { body } },
        script: [[pay()]],
      });
      const running = start({ signal: abort.signal });
      await started.opened;
      abort.abort();
      await assert.rejects(running);
      const { config } = await (graph.graph ?? graph).getState(thread);
      assert.deepEqual(told(await send(null)), ["OUTCOME_UNKNOWN"]);
      finish.open("late");
      const [letter] = await gate.deadLetters.list();
      await gate.deadLetters.settle(letter.id, { finding: "succeeded", by: "dana", result: "paid" });
      assert.deepEqual([told(await send(null, config)), ran.length], [["paid"], 1]);
    });

    test("an abort during the decision starts no tool, and gives the claim back", async () => {
      const abort = new AbortController();
      const orders = () => {
        abort.abort();
        return { open: true };
      };
      const { start, send, ran, journal } = await world(entry, {
        rules: { pay: { rules: [{ require: "orders['a'].open" }] } },
        tools: { pay: { schema: lib.z.string() } },
        gate: { facts: { orders } },
        script: [[call("pay", { input: "x" })]],
      });
      await assert.rejects(start({ signal: abort.signal }));
      while ((await journal()).length < 2) await new Promise(setImmediate);
      assert.deepEqual([ran, (await journal())[1].status], [[], "notRun"]);
      assert.deepEqual(told(await send(null)), ["ok"]);
    });

    test("a tool's own interrupts get its own answers, after an approval and beside another's", async () => {
      const asks = (name) => ({ body: () => `${interrupt(`${name} 1`)}, ${interrupt(`${name} 2`)}` });
      const { start, resume, interrupts, gate } = await world(entry, {
        rules: { a: {}, b: { effect: "destructive" }, c: {} },
        tools: { a: asks("a"), b: asks("b"), c: asks("c") },
        script: [["a", "b", "c"].map((name) => call(name, { amount: 1 }))],
      });
      let state = await start();
      for (let asked = await interrupts(); asked.length > 0; asked = await interrupts()) {
        const answers = asked.map(({ id, value }) => [id, value.actionRequests ? approve : `to ${value}`]);
        state = await resume(isV1 ? Object.fromEntries(answers) : answers[0][1]);
      }
      assert.deepEqual(told(state), ["to a 1, to a 2", "to b 1, to b 2", "to c 1, to c 2"]);
      assert.deepEqual(await gate.deadLetters.list(), []);
    });

    if (!entry.splits) {
      test("an answer to a tool's own question approves nothing", async () => {
        const { start, resume, send, ran, requests } = await world(entry, {
          rules: { ask: {}, pay: { effect: "destructive" } },
          tools: { ask: { body: () => interrupt("sure?").type } },
          script: [[call("ask", { amount: 1 }), pay()]],
        });
        await start();
        await resume(approve);
        await send(null);
        assert.deepEqual(
          ran.map(([name]) => name),
          ["ask", "ask"],
        );
        assert.deepEqual(told(await resume({ ...approve, approvalId: (await requests())[0].approvalId })), [
          "approve",
          "ok",
        ]);
      });

      test("graphs inside two tools each resume where they paused", async () => {
        const inner = (name) => {
          const node = () => ({ messages: [new AIMessage(`${name} heard ${interrupt(name)}`)] });
          const graph = new StateGraph(MessagesAnnotation)
            .addNode(name, node)
            .addEdge("__start__", name)
            .compile();
          return { body: async () => (await graph.invoke({ messages: [] })).messages.at(-1).content };
        };
        const { start, resume } = await world(entry, {
          rules: { a: {}, b: {} },
          tools: { a: inner("a"), b: inner("b") },
          script: [[call("a", { amount: 1 }), call("b", { amount: 1 })]],
        });
        await start();
        await resume("one");
        assert.deepEqual(told(await resume("two")), ["a heard one", "b heard two"]);
      });
    }

    test("a gated agent inside a tool asks through its parent", async () => {
      const inner = await world(entry, {
        rules: { pay: { effect: "destructive" } },
        script: [[pay()]],
        checkpointer: undefined,
      });
      const body = async () => told(await inner.graph.invoke({ messages: [new lib.HumanMessage("pay")] }))[0];
      const { start, resume, interrupts } = await world(entry, {
        rules: { delegate: {} },
        tools: { delegate: { body } },
        script: [[call("delegate", { amount: 1 })]],
      });
      await start();
      const [{ id }] = await interrupts();
      assert.deepEqual(
        [told(await resume(isV1 ? { [id]: approve } : approve)), inner.ran.length],
        [["ok"], 1],
      );
    });
  });
}

describe("gatedToolNode", () => {
  const alone = { build: ({ tools, options }) => lib.gatedToolNode(tools, options) };
  const thread = { configurable: { thread_id: "t" } };
  const asks = (...tool_calls) => ({ messages: [new AIMessage({ id: "m", content: "", tool_calls })] });

  test("a write that is still running is not started again", async () => {
    const [started, finish, input] = [latch(), latch(), asks(pay())];
    const body = () => {
      started.open();
      return finish.opened;
    };
    const { graph, ran } = await world(alone, { rules: { pay: {} }, tools: { pay: { body } } });
    const first = graph.invoke(input, thread);
    await started.opened;
    assert.deepEqual(told(await graph.invoke(input, thread)), ["OUTCOME_UNKNOWN"]);
    finish.open("paid");
    assert.deepEqual(
      [told(await first), told(await graph.invoke(input, thread)), ran.length],
      [["paid"], ["paid"], 1],
    );
  });

  test("a node's retry repeats only the call that did not run", async () => {
    const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
    const retrying = {
      build: ({ model, tools, options }) => loop(model, lib.gatedToolNode(tools, options), { retryPolicy }),
    };
    let tries = 0;
    const { start, ran } = await world(retrying, {
      rules: { pay: {}, flaky: {} },
      tools: {
        flaky: { body: () => (tries++ ? "ok" : Promise.reject(new lib.dimgate.NotRunError("offline"))) },
      },
      options: { handleToolErrors: false },
      script: [[pay(), call("flaky", { amount: 1 })]],
    });
    assert.deepEqual(told(await start()), ["ok", "ok"]);
    assert.deepEqual(
      ran.map(([name]) => name),
      ["pay", "flaky", "flaky"],
    );
  });

  test("a handoff to the parent graph is replayed whole", async () => {
    const goto = [new lib.Send("other", { note: new lib.HumanMessage("hi") })];
    const tools = { pay: { body: () => new Command({ graph: Command.PARENT, goto }) } };
    const [{ graph, ran }, input] = [await world(alone, { rules: { pay: {} }, tools }), asks(pay())];
    await graph.invoke(input, thread);
    const [command] = await graph.invoke(input, thread);
    const [{ node, args }] = command.goto;
    assert.deepEqual(
      [command.graph, node, args.note.getType(), ran.length],
      [Command.PARENT, "other", "human", 1],
    );
  });

  test("a call that a person rejected stays rejected when another edge brings it back", async () => {
    const twice = {
      build: ({ tools, options, checkpointer }) => {
        const node = lib.gatedToolNode(tools, options);
        const again = ({ messages }) => new lib.Send("again", { messages: messages.slice(0, 1) });
        return new StateGraph(MessagesAnnotation)
          .addNode("tools", node)
          .addNode("again", node)
          .addEdge("__start__", "tools")
          .addConditionalEdges("tools", again, ["again"])
          .compile({ checkpointer });
      },
    };
    const { send, resume, ran } = await world(twice, { rules: { pay: { effect: "destructive" } } });
    await send(asks(pay()));
    assert.deepEqual(
      [told(await resume({ type: "reject" })), ran],
      [["APPROVAL_DENIED", "APPROVAL_DENIED"], []],
    );
  });

  test("a node that wraps it can have interrupts of its own, before and after", async () => {
    const heard = new Set();
    const wrapped = {
      build: ({ model, tools, options, checkpointer }) => {
        const node = lib.gatedToolNode(tools, options);
        const wrapper = async (state, config) => {
          heard.add(`before: ${interrupt("before")}`);
          const update = await node.invoke(state, config);
          heard.add(`after: ${interrupt("after")}`);
          return update;
        };
        return loop(model, wrapper, { checkpointer });
      },
    };
    const { start, resume, ran } = await world(wrapped, {
      rules: { pay: { effect: "destructive" } },
      script: [[pay()]],
    });
    await start();
    await resume("one");
    await resume(approve);
    assert.deepEqual(
      [told(await resume("two")), [...heard], ran.length],
      [["ok"], ["before: one", "after: two"], 1],
    );
  });
});
