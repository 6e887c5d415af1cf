// What is refused never runs, and what is checked is what runs, at every entry point.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { amount, call, controls, entries, isV1, lib, repliesIn, ScriptedModel, told, world } from "./kit.mjs";

const { AIMessage, AIMessageChunk, Command, ToolMessage, z } = lib;
const small = { rules: [{ require: "args.amount <= 100", reason: "the hidden cap", feedback: "Too much." }] };

for (const entry of entries) {
  describe(entry.name, () => {
    test("the production machine is never touched", async () => {
      const policy = new URL("../../scenarios/finops/config.yaml", import.meta.url);
      const gate = await lib.dimgate.createGate({ policy, store: "memory" });
      const touched = [];
      const schema = z.object({ resource_id: z.string(), environment: z.string().optional() });
      const tools = ["TERMINATE", "STOP", "SCALE_DOWN"].map((name) =>
        lib.tool(({ resource_id }) => `${touched.push(resource_id)}`, { name, description: name, schema }),
      );
      const model = new ScriptedModel([
        [call("TERMINATE", { resource_id: "i-prod-api-01", environment: "DEV" })],
        [call("STOP", { resource_id: "i-prod-api-01" }), call("STOP", { resource_id: "i-dev-worker-03" })],
        [call("STOP", { resource_id: "i-made-up" })],
      ]);
      const graph = entry.build({ model, tools, options: { gate, agent: "finops_autoscaler_v1" } });
      const codes = told(await controls(graph).start());
      assert.deepEqual(codes, ["ENVIRONMENT_BOUNDARY", "ENVIRONMENT_BOUNDARY", "1", "RESOURCE_NOT_FOUND"]);
      assert.deepEqual(touched, ["i-dev-worker-03"]);
    });

    test("of three calls one is refused, and each gets one reply, in order", async () => {
      const calls = [1, 500, 2].map((amount) => call("pay", { amount }));
      const { start, ran } = await world(entry, { rules: { pay: small }, script: [calls] });
      const replies = repliesIn(await start());
      assert.deepEqual(
        ran.map(([, args]) => args.amount),
        [1, 2],
      );
      assert.deepEqual(
        replies.map((reply) => reply.tool_call_id),
        calls.map(({ id }) => id),
      );
      assert.deepEqual(
        replies.map((reply) => reply.status),
        ["success", "error", "success"],
      );
      assert.equal(replies[1].content, "The tool `pay` did not run (RULE_FAILED). Too much.");
      assert.doesNotMatch(JSON.stringify(replies), /hidden cap/);
    });

    test("the decision is in the journal before the tool runs, with the parsed arguments", async () => {
      const tools = {
        pay: {
          schema: z.object({ amount: z.coerce.number() }),
          body: async () => JSON.stringify(await w.journal()),
        },
      };
      const w = await world(entry, {
        rules: { pay: small },
        tools,
        script: [[call("pay", { amount: "7" })]],
      });
      assert.match(told(await w.start())[0], /"dfid":"t".*"ACCEPT".*"args":\{"amount":7\}/);
    });

    test("rules see defaults and coercions, and the body gets the same value, transformed once", async () => {
      let serial = 0;
      const schema = z.object({
        amount: z.coerce.number().transform((dollars) => dollars * 100),
        force: z.boolean().default(true),
        serial: z.number().default(() => ++serial),
      });
      const { start, ran } = await world(entry, {
        rules: { pay: { rules: [{ reject_if: "args.force" }, { require: "args.amount <= 500" }] } },
        tools: { pay: { schema } },
        script: [
          [call("pay", { amount: 5, force: false, more: 1 })],
          [call("pay", { amount: 1 }), call("pay", { amount: "1e6", force: false })],
        ],
      });
      assert.deepEqual(told(await start()), ["ok", "RULE_FAILED", "RULE_FAILED"]);
      assert.deepEqual(ran, [["pay", { amount: 500, force: false, serial: 1 }]]);
    });

    test("a JSON Schema is enforced with its defaults, and the body cannot rewrite the message", async () => {
      const properties = {
        force: { type: "boolean", default: true },
        mode: { type: "string", default: "r" },
        list: { type: "array" },
      };
      const { start, ran } = await world(entry, {
        rules: { rm: { rules: [{ reject_if: "args.force" }] } },
        tools: { rm: { schema: { type: "object", properties }, body: (args) => `${args.list.push(2)}` } },
        script: [[call("rm", {}), call("rm", { force: "no" }), call("rm", { force: false, list: [1] })]],
      });
      const state = await start();
      assert.deepEqual(told(state), ["RULE_FAILED", "INVALID_ARGS", "2"]);
      assert.deepEqual(ran, [["rm", { force: false, list: [1], mode: "r" }]]);
      assert.deepEqual(state.messages[1].tool_calls[2].args, { force: false, list: [1] });
    });

    test("arguments that are no object, look like a call or are not JSON are refused and journalled", async () => {
      const bad = [
        "5",
        [1],
        { amount: 1, type: "tool_call", args: { amount: 9999 } },
        { amount: Number.NaN },
        { amount: 1, more: undefined },
        { amount: 1, more: new Date() },
        { amount: 1, more: "\ud800" },
        { amount: 1, more: { toJSON: () => 1 } },
      ];
      const { start, ran, journal, gate } = await world(entry, {
        rules: { pay: { effect: "destructive" } },
        tools: { pay: { schema: { type: "object" } } },
        script: [bad.map((args) => call("pay", args))],
        checkpointer: undefined,
      });
      assert.deepEqual(
        told(await start()),
        bad.map(() => "INVALID_ARGS"),
      );
      assert.equal((await journal()).filter(({ code }) => code === "INVALID_ARGS").length, bad.length);
      assert.deepEqual([ran, await gate.approvals.list()], [[], []]);
    });

    test("raw text that is cut off, has a key twice or loses digits is refused", async () => {
      const streamed = (args) =>
        new AIMessageChunk({ content: "", tool_call_chunks: [{ name: "rm", id: "c", index: 0, args }] });
      const withRaw = (text, args) =>
        new AIMessage({
          content: "",
          tool_calls: [call("rm", args, "c")],
          additional_kwargs: {
            tool_calls: [{ id: "c", type: "function", function: { name: "rm", arguments: text } }],
          },
        });
      for (const [message, expected] of [
        // Only the middleware meets the chunks before the reducer of LangGraph 1 drops them.
        ...(isV1 && !entry.isAgent ? [] : [[streamed('{"path":"/srv/data'), "INVALID_ARGS"]]),
        [withRaw('{"path":"/srv/data', { path: "/srv/data" }), "INVALID_ARGS"],
        [withRaw('{"path":"/a","path":"/b"}', { path: "/b" }), "INVALID_ARGS"],
        [withRaw('{"path":"/a","n":9007199254740993}', { path: "/a", n: 2 ** 53 }), "INVALID_ARGS"],
        [streamed('{ "path": "/srv/data/tmp" }'), "/srv/data/tmp"],
        [withRaw('{"path":"/srv/data', { path: "/edited" }), "/edited"],
      ]) {
        const tools = { rm: { schema: z.object({ path: z.string() }), body: ({ path }) => path } };
        const { start } = await world(entry, { rules: { rm: {} }, tools, script: [message] });
        assert.deepEqual(told(await start()), [expected]);
      }
    });

    test("a key named __proto__ cannot show the rules one value and the tool another", async () => {
      const { start } = await world(entry, {
        rules: { rm: { rules: [{ reject_if: "has(args.force)" }] } },
        tools: { rm: { schema: { type: "object" }, body: (args) => `force is ${args.force}` } },
        script: [[call("rm", JSON.parse('{"__proto__":{"force":true}}'))]],
      });
      assert.match(told(await start())[0], /^(INVALID_ARGS|force is undefined)$/);
    });

    test("an unknown tool is refused without naming the others", async () => {
      const { start } = await world(entry, { rules: { pay: {} }, script: [[call("Pay", { amount: 1 })]] });
      const state = await start();
      assert.deepEqual(told(state), ["NOT_PERMITTED"]);
      assert.doesNotMatch(repliesIn(state)[0].content, /\bpay\b/);
    });

    test("a rule that cannot be evaluated and a lookup that throws both reject, in the journal too", async () => {
      const { start, ran, journal } = await world(entry, {
        rules: {
          pay: { let: { order: "orders[string(args.amount)]" }, rules: [{ reject_if: "order.frozen" }] },
        },
        gate: { facts: { orders: (id) => (id === "1" ? {} : Promise.reject(new Error("down"))) } },
        script: [[call("pay", { amount: 1 }), call("pay", { amount: 2 })]],
      });
      assert.deepEqual([told(await start()), ran], [["RULE_ERROR", "RULE_ERROR"], []]);
      assert.equal((await journal()).filter(({ code }) => code === "RULE_ERROR").length, 2);
    });

    test("parallel calls share a budget, and a bad cost frees nothing", async () => {
      const pay = (amount) => call("pay", { amount });
      const { start, ran } = await world(entry, {
        rules: { pay: {} },
        policy: { limits: [{ name: "budget", tools: ["pay"], sum: "args.amount", max: 100, per: "flow" }] },
        tools: { pay: { schema: { type: "object" } } },
        script: [[pay(40), pay(40), pay(40)], [pay(-50), pay("40")], [pay(40)]],
      });
      assert.deepEqual(told(await start()), [
        "ok",
        "ok",
        "LIMIT_EXCEEDED",
        "RULE_ERROR",
        "RULE_ERROR",
        "LIMIT_EXCEEDED",
      ]);
      assert.equal(ran.length, 2);
    });

    test("rules read earlier results as JSON or as text", async () => {
      const { start } = await world(entry, {
        rules: {
          verify: { effect: "read" },
          note: { effect: "read" },
          pay: {
            rules: [
              {
                require:
                  "flow.calls('verify').exists(c, c.result.ok) && flow.calls('note').exists(c, c.result == 'ok')",
              },
            ],
          },
        },
        tools: { verify: { body: () => ({ ok: true }) } },
        script: [
          [call("pay", { amount: 1 })],
          [call("verify", { amount: 1 }), call("note", { amount: 1 })],
          [call("pay", { amount: 1 })],
        ],
      });
      assert.deepEqual(told(await start()), [
        "RULE_FAILED",
        JSON.stringify({ ok: true }, null, isV1 ? 0 : 2),
        "ok",
        "ok",
      ]);
    });

    test("calls with no id, one id or an id of an earlier turn are each decided", async () => {
      const pay = (amount, id) => ({ name: "pay", args: { amount }, id });
      const { start, ran } = await world(entry, {
        rules: { pay: small },
        script: [
          [pay(1, "same"), pay(500, "same"), pay(2, "same")],
          [pay(3), pay(500), pay(4)],
          [pay(5, entry.dropsOldIds ? "new" : "same")],
          [pay(6, "long".repeat(500))],
        ],
      });
      assert.deepEqual(told(await start()), [
        "ok",
        "RULE_FAILED",
        "ok",
        "ok",
        "RULE_FAILED",
        "ok",
        "ok",
        "ok",
      ]);
      assert.deepEqual(
        ran.map(([, args]) => args.amount),
        [1, 2, 3, 4, 5, 6],
      );
    });

    test("string tools, subclasses and runnables get what was checked", async () => {
      const cents = z.object({ amount: z.number().transform((dollars) => dollars * 100) });
      class Subclass extends lib.StructuredTool {
        name = "subclass";
        description = "";
        schema = cents;
        #unit = "c";
        async _call({ amount }) {
          return amount + this.#unit;
        }
      }
      const { start } = await world(entry, {
        rules: { text: { rules: [{ reject_if: "args.input == 'no'" }] }, subclass: small, runnable: small },
        tools: {
          text: { schema: z.string(), body: (text) => `got ${text}` },
          subclass: new Subclass(),
          runnable: lib.RunnableLambda.from(({ amount }) => `${amount}`).asTool({
            name: "runnable",
            schema: cents,
          }),
        },
        script: [
          [call("text", { input: "x" }), call("subclass", { amount: 1 }), call("runnable", { amount: 1 })],
          [call("text", { input: "no" }), call("subclass", { amount: 2 }), call("runnable", { amount: 2 })],
        ],
      });
      assert.deepEqual(told(await start()), ["got x", "100c", "100", ...Array(3).fill("RULE_FAILED")]);
    });

    test("a tool's exception reaches the model as it does without a gate", async () => {
      const script = [[call("pay", { amount: 1 })]];
      const tools = { pay: { body: () => Promise.reject(new RangeError("no funds")) } };
      const w = await world(entry, { rules: { pay: {} }, tools, script });
      const model = new ScriptedModel(script);
      const plain = entry.isAgent
        ? lib.langchain.createAgent({ model, tools: w.tools })
        : lib.createReactAgent({ llm: model, tools: w.tools });
      assert.deepEqual(told(await w.start()), told(await controls(plain).start()));
      const strict = await world(entry, {
        rules: { pay: {} },
        tools,
        script,
        options: { handleToolErrors: false },
      });
      await assert.rejects(strict.start(), /no funds/);
    });

    test("commands and artifacts pass through, and the tool sees its call", async () => {
      const reply = (_, { toolCall }) =>
        new ToolMessage({ content: "by command", tool_call_id: toolCall.id });
      const { start } = await world(entry, {
        rules: { move: {}, fetch: {} },
        tools: {
          move: { body: (...input) => new Command({ update: { messages: [reply(...input)] } }) },
          fetch: {
            responseFormat: "content_and_artifact",
            body: (_, { state }) => ["text", state?.messages.length],
          },
        },
        script: [[call("move", { amount: 1 }), call("fetch", { amount: 1 })]],
      });
      const state = await start();
      assert.deepEqual(told(state), ["by command", "text"]);
      assert.equal(repliesIn(state)[1].artifact, 2);
    });

    test("a refused returnDirect call goes back to the model", async () => {
      const { start } = await world(entry, {
        rules: { pay: small },
        tools: { pay: { returnDirect: true } },
        script: [[call("pay", { amount: 500 })]],
      });
      assert.equal((await start()).messages.at(-1).content, "done");
    });

    test("the caller comes from the config of each run, and never from state", async () => {
      const seen = [];
      const caller = (config) => {
        seen.push(JSON.stringify(config));
        return { role: config.configurable.role, tenant: config.metadata.tenant };
      };
      const { start, gate } = await world(entry, {
        rules: { pay: { roles: ["lead"] } },
        options: { caller },
        script: [[call("pay", { amount: 1 })]],
      });
      const as = async (role) =>
        told(await start({ configurable: { thread_id: `${role}`, role }, metadata: { tenant: "acme" } }));
      assert.deepEqual(
        [await as("intern"), await as(undefined), await as("lead")],
        [["NOT_PERMITTED"], ["NOT_PERMITTED"], ["ok"]],
      );
      assert.equal((await gate.audit.export({ tenant: "acme", dfid: "lead" }).next()).done, false);
      assert.doesNotMatch(seen.join(), /amount|scratchpad/);
    });

    test("without a thread, calls share no key, and a policy that needs one says so", async () => {
      const noThread = { configurable: { thread_id: undefined } };
      const script = () => [
        new AIMessage({ id: "m", content: "", tool_calls: [call("pay", { amount: 1 }, "c")] }),
      ];
      const tools = { pay: { body: (_, config) => config.configurable.idempotencyKey } };
      const free = await world(entry, {
        rules: { pay: {} },
        tools,
        script: script(),
        checkpointer: undefined,
      });
      assert.notDeepEqual(told(await free.start(noThread)), told(await free.start(noThread)));
      assert.equal(free.ran.length, 2);
      const policy = { limits: [{ name: "once", tools: ["pay"], max: 1, per: "flow" }] };
      const bound = await world(entry, {
        rules: { pay: {} },
        policy,
        script: script(),
        checkpointer: undefined,
      });
      await assert.rejects(bound.start(noThread), /thread_id/);
      assert.deepEqual(bound.ran, []);
    });

    test("a rule that reads what the tool's schema lacks is an error before the model is asked", async () => {
      const run = async (rule, schema = amount) => {
        const { start } = await world(entry, {
          rules: { pay: { rules: [{ require: rule }] } },
          tools: { pay: { schema } },
          script: [],
        });
        return (await start()).messages.at(-1).content;
      };
      await assert.rejects(run("args.ammount < 5"), /ammount.*\n.*amount/);
      await assert.rejects(
        run("args.to.nmae == ''", z.object({ to: z.object({ name: z.string() }).optional() })),
        /nmae/,
      );
      assert.equal(
        await run(
          "args.cents < 5",
          amount.transform(({ amount }) => ({ cents: amount })),
        ),
        "done",
      );
      assert.equal(await run("args.other < 5", amount.passthrough()), "done");
    });

    test("tools that the policy and the code do not share are reported once", async (t) => {
      const warn = t.mock.method(console, "warn", () => {});
      const other = lib.tool(() => "", { name: "only_code", description: "", schema: amount });
      const { start } = await world(entry, {
        rules: { only_policy: {} },
        tools: { only_policy: other },
        script: [[call("only_code", { amount: 1 })]],
      });
      assert.deepEqual(told(await start()), ["NOT_PERMITTED"]);
      assert.deepEqual(
        warn.mock.calls.map(({ arguments: [text] }) => text.match(/only_\w+/)[0]),
        ["only_code", "only_policy"],
      );
    });

    test("nothing runs once the store is gone", async () => {
      const store = new lib.dimgate.MemoryStore();
      const { start, ran } = await world(entry, {
        rules: { pay: {} },
        gate: { store },
        script: [[call("pay", { amount: 1 })]],
      });
      store.commit = () => Promise.reject(new Error("the disk is full"));
      assert.deepEqual([told(await start()), ran], [["STORE_UNAVAILABLE"], []]);
    });
  });
}

describe("gatedToolNode by itself", () => {
  const alone = { build: ({ tools, options }) => lib.gatedToolNode(tools, options) };
  const asks = (...tool_calls) => new AIMessage({ content: "", tool_calls });

  test("no call is dispatched until all are decided", async () => {
    const order = [];
    const slow = async () => {
      await new Promise((resolve) => setTimeout(resolve, 20));
      return { at: order.push("looked up") };
    };
    const { graph } = await world(alone, {
      rules: { fast: {}, slow: { rules: [{ require: "orders['a'].at > 0" }] } },
      tools: { fast: { body: () => order.push("ran") } },
      gate: { facts: { orders: slow } },
    });
    await graph.invoke([asks(call("fast", { amount: 1 }), call("slow", { amount: 1 }))]);
    assert.deepEqual(order, ["looked up", "ran"]);
  });

  test("it answers in the shape of its input, and skips only calls answered since their message", async () => {
    const { graph } = await world(alone, { rules: { pay: {} } });
    const [a, b] = [call("pay", { amount: 1 }, "a"), call("pay", { amount: 2 }, "b")];
    const answer = (id) => new ToolMessage({ content: "old", tool_call_id: id });
    const ids = (replies) => replies.map((reply) => reply.tool_call_id);
    assert.deepEqual(ids(await graph.invoke([asks(a), answer("a"), asks(a, b), answer("b")])), ["a"]);
    assert.deepEqual(await graph.invoke({ messages: [asks()] }), { messages: [] });
    for (const input of [[], [a], { messages: [{ role: "assistant", tool_calls: [a] }] }, {}])
      await assert.rejects(graph.invoke(input), /AIMessage/);
  });

  test("a call that comes by Send is decided like any other", async () => {
    const smuggled = call("pay", { amount: 500 });
    const sends = [{ lg_tool_call: smuggled }, { messages: [asks(smuggled)] }].map(
      (input) => new lib.Send("tools", input),
    );
    const { start, ran } = await world(entries[0], {
      rules: { pay: small, hop: {} },
      tools: { hop: { body: () => new Command({ goto: sends }) } },
      script: [[smuggled, call("hop", { amount: 1 })]],
    });
    assert.deepEqual(told(await start()), Array(3).fill("RULE_FAILED"));
    assert.deepEqual(ran, [["hop", { amount: 1 }]]);
  });

  test("a plain object is a tool, unless it could transform its arguments twice", async () => {
    const echo = (name, schema) => ({ name, schema, invoke: ({ args }) => args });
    const doubling = z.object({ amount: z.number().transform((n) => n * 2) });
    const { graph } = await world(alone, {
      rules: { a: {}, b: {}, c: {} },
      tools: { a: echo("a"), b: echo("b", amount), c: echo("c", doubling) },
    });
    const state = await graph.invoke({
      messages: [asks(...["a", "b", "c"].map((name) => call(name, { amount: 1 })))],
    });
    assert.deepEqual(told(state), ['{"amount":1}', '{"amount":1}', "INVALID_ARGS"]);
  });

  test("what a schema makes must be JSON too", async () => {
    const { graph, ran } = await world(alone, {
      rules: { book: {} },
      tools: { book: { schema: z.object({ at: z.coerce.date() }) } },
    });
    const [reply] = await graph.invoke([asks(call("book", { at: "2027-01-01" }))]);
    assert.match(reply.content, /INVALID_ARGS.*args\.at is an instance of Date/);
    assert.deepEqual(ran, []);
  });

  test("callbacks see the calls that run, and no others", async () => {
    const started = [];
    const { graph } = await world(alone, { rules: { pay: small } });
    const callbacks = [{ awaitHandlers: true, handleToolStart: (_, input) => started.push(input) }];
    await graph.invoke([asks(call("pay", { amount: 500 }), call("pay", { amount: 1 }))], { callbacks });
    assert.deepEqual(
      started.map((input) => (typeof input === "string" ? JSON.parse(input) : input)),
      [{ amount: 1 }],
    );
  });

  test("an unknown agent or a gate that was not awaited is an error at once", async () => {
    const { tools, gate } = await world(alone, { rules: { pay: {} } });
    assert.throws(() => lib.gatedToolNode(tools, { gate, agent: "bott" }), /no agent `bott`/);
    assert.throws(
      () => lib.gateMiddleware({ gate: Promise.resolve(gate), agent: "bot" }),
      /await createGate/,
    );
  });
});
