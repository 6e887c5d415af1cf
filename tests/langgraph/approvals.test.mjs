// An answer reaches the approval that the person was shown, and no other.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { amount, call, controls, entries, isV1, lib, repliesIn, told, world } from "./kit.mjs";

const { AIMessage, Command, MemorySaver, MessagesAnnotation, StateGraph, z } = lib;
const wire = { effect: "destructive", rules: [{ require: "args.amount <= 1000" }] };
const approve = { decisions: [{ type: "approve" }] };
const edit = (args, name = "wire") => ({ decisions: [{ type: "edit", editedAction: { name, args } }] });
const wires = (...amounts) => amounts.map((amount) => call("wire", { amount }));
const amounts = (ran) => ran.map(([, args]) => args.amount);

for (const entry of entries) {
  describe(entry.name, () => {
    const paused = async (setup) => {
      const w = await world(entry, { rules: { wire }, script: [wires(10)], ...setup });
      await w.start();
      return w;
    };

    test("an accepted sibling runs once across the pause, and its reply is kept whole", async () => {
      const body = () => new Promise((resolve) => setTimeout(resolve, 10, ["charged", { receipt: 7 }]));
      const { ran, resume, interrupts, gate } = await paused({
        rules: { charge: {}, wire },
        tools: { charge: { responseFormat: "content_and_artifact", body } },
        script: [[call("charge", { amount: 1 }), call("wire", { amount: 10 }, "w")]],
      });
      const [[{ id, reasons }], [{ value }]] = [await gate.approvals.list(), await interrupts()];
      assert.deepEqual(value, {
        actionRequests: [
          { name: "wire", args: { amount: 10 }, description: reasons[0], approvalId: id, toolCallId: "w" },
        ],
        reviewConfigs: [{ actionName: "wire", allowedDecisions: ["approve", "edit", "reject"] }],
      });
      assert.deepEqual([amounts(ran), await gate.deadLetters.list()], [[1], []]);
      const state = await resume(approve);
      assert.deepEqual(
        [amounts(ran), told(state)],
        [
          [1, 10],
          ["charged", "ok"],
        ],
      );
      assert.deepEqual(repliesIn(state)[0].artifact, { receipt: 7 });
      assert.equal((await gate.audit.verify()).ok, true);
    });

    test("of two that wait, only the approved one runs", async () => {
      const { ran, resume, interrupts } = await paused({ script: [wires(1, 2)] });
      const decisions = [{ type: "reject", message: "Not this one." }, { type: "approve" }];
      const asked = await interrupts();
      assert.equal(asked.length, entry.splits ? 2 : 1);
      const byId = () => Object.fromEntries(asked.map(({ id }, index) => [id, decisions[index]]));
      const state = await resume(entry.splits ? byId() : { decisions });
      assert.deepEqual([amounts(ran), told(state)], [[2], ["APPROVAL_DENIED", "ok"]]);
      assert.match(repliesIn(state)[0].content, /Not this one/);
    });

    test("decisions that name their approvals may come one at a time, in any order", async () => {
      const { ran, resume, requests } = await paused({ script: [wires(1, 2)] });
      const [first, second] = await requests();
      await resume({ type: "approve", approvalId: second.approvalId });
      await resume({ type: "approve", approvalId: second.approvalId });
      assert.deepEqual([amounts(ran), await requests()], [[2], [first]]);
      assert.deepEqual(told(await resume({ type: "reject", approvalId: first.approvalId })), [
        "APPROVAL_DENIED",
        "ok",
      ]);
    });

    if (!entry.splits)
      test("positions stay as they were shown when one is answered elsewhere", async () => {
        const { ran, resume, requests, gate } = await paused({ script: [wires(1, 2)] });
        await gate.approvals.resolve((await requests())[0].approvalId, { type: "reject", by: "dana" });
        const state = await resume({ decisions: [{ type: "approve" }, { type: "reject" }] });
        assert.deepEqual([ran, told(state)], [[], ["APPROVAL_DENIED", "APPROVAL_DENIED"]]);
      });

    test("an answer given through gate.approvals serves any resume, or none", async () => {
      for (const input of [
        null,
        new Command({ resume: "go on" }),
        new Command({ resume: { type: "reject" } }),
      ]) {
        const { ran, send, gate, requests } = await paused();
        const asked = await requests();
        await send(null);
        assert.deepEqual([await requests(), ran], [asked, []]);
        await gate.approvals.resolve(asked[0].approvalId, { type: "approve", by: "dana" });
        assert.deepEqual(told(await send(input)), ["ok"]);
      }
    });

    test("an edit is decided afresh", async () => {
      for (const [answer, expected, runs] of [
        [edit({ amount: 9000 }), "RULE_FAILED", []],
        [edit({ amount: 10 }, "charge"), "NOT_PERMITTED", []],
        [edit({ amount: 20 }), "ok", [20]],
        [{ type: "edit", edited_action: { name: "wire", args: { amount: 30 } } }, "ok", [30]],
        [{ type: "respond", message: "Ask me tomorrow." }, "APPROVAL_DENIED", []],
      ]) {
        const { ran, resume } = await paused({ rules: { wire, charge: {} } });
        assert.deepEqual([told(await resume(answer)), amounts(ran)], [[expected], runs]);
      }
    });

    test("an edit must fit the tool's schema, and is not transformed again", async () => {
      const schema = z.object({
        amount: z.coerce
          .number()
          .positive()
          .transform((dollars) => dollars * 100),
        to: z.string().transform((name) => ({ name })),
        currency: z.string().default("EUR"),
      });
      const setup = { tools: { wire: { schema } }, script: [[call("wire", { amount: 5, to: "ann" })]] };
      const { ran, resume, requests } = await paused(setup);
      const [{ args }] = await requests();
      assert.deepEqual(args, { amount: 500, to: { name: "ann" }, currency: "EUR" });
      for (const amount of [-1, "400"]) {
        await resume(edit({ ...args, amount }));
        assert.match((await requests())[0].problem, /amount/);
      }
      await resume(edit({ amount: 400, to: args.to }));
      assert.deepEqual(ran, [["wire", { ...args, amount: 400 }]]);

      for (const [edited, expected] of [
        [{ ...args, amount: -1 }, "INVALID_ARGS"],
        [{ amount: 1, to: args.to }, "INVALID_ARGS"],
        [{ ...args, amount: 400 }, "ok"],
      ]) {
        const w = await paused(setup);
        await w.gate.approvals.resolve((await w.requests())[0].approvalId, {
          type: "edit",
          by: "dana",
          args: edited,
        });
        assert.deepEqual(
          [told(await w.send(null)), amounts(w.ran)],
          [[expected], expected === "ok" ? [400] : []],
        );
      }
    });

    test("what runs is what was shown, even if a default differs each time", async () => {
      let serial = 0;
      const schema = amount.extend({ serial: z.number().default(() => ++serial) });
      const { ran, resume, requests } = await paused({ tools: { wire: { schema } } });
      const [{ args }] = await requests();
      await resume(approve);
      assert.deepEqual(ran, [["wire", args]]);
    });

    test("a secret is not shown, and reaches the tool after an edit", async () => {
      const { ran, resume, requests, journal } = await paused({
        rules: { wire: { ...wire, secret: ["pin"] } },
        gate: { secretKey: "a key that is long enough for a test" },
        tools: { wire: { schema: amount.extend({ pin: z.string().regex(/^p\d+$/) }) } },
        script: [[call("wire", { amount: 10, pin: "p4711" })]],
      });
      await resume(edit({ ...(await requests())[0].args, amount: 20 }));
      assert.deepEqual(ran, [["wire", { amount: 20, pin: "p4711" }]]);
      assert.doesNotMatch(JSON.stringify(await journal()), /p4711/);
    });

    test("a malformed answer asks again, and wedges nothing", async () => {
      const { ran, resume, requests } = await paused();
      const bad = [
        "yes",
        true,
        [{ type: "approve" }],
        { type: "maybe" },
        { decisions: [] },
        { decisions: [null] },
        { type: "edit" },
        { type: "approve", by: 7 },
        { type: "approve", by: " " },
        { decisions: [{ type: "approve" }, { type: "approve" }] },
        { dimgateAsked: { shown: [] } },
      ];
      for (const answer of bad) {
        await resume(answer);
        assert.equal(typeof (await requests())[0].problem, "string", JSON.stringify(answer));
      }
      assert.deepEqual(ran, []);
      assert.deepEqual(told(await resume(approve)), ["ok"]);
    });

    test("only whom the policy allows may answer, and the journal says who did", async () => {
      const { ran, resume, requests, journal } = await paused({
        rules: { wire: { ...wire, approval: { roles: ["lead"], second_person: true } } },
        options: { caller: () => ({ user: "sam" }) },
      });
      for (const who of [{}, { role: "lead" }, { by: "dana" }, { by: "sam", role: "lead" }]) {
        await resume({ type: "approve", ...who });
        assert.match((await requests())[0].problem, /second person|roles|other than/);
      }
      assert.deepEqual(ran, []);
      assert.deepEqual(told(await resume({ ...approve, by: "dana", role: ["lead"] })), ["ok"]);
      assert.equal((await journal()).find(({ kind }) => kind === "approval").payload.answer.by, "dana");
    });

    test("a later call with the same arguments waits for its own approval", async () => {
      const { ran, resume, send, requests } = await paused({
        script: [
          [call("wire", { amount: 1 }, "c")],
          [call("wire", { amount: 1 }, entry.dropsOldIds ? "d" : "c")],
        ],
      });
      const [{ approvalId }] = await requests();
      await resume(approve);
      await send(null);
      await resume({ type: "approve", approvalId });
      assert.equal(ran.length, 1);
      assert.deepEqual(told(await resume(approve)), ["ok", "ok"]);
    });

    test("an answer that is doubled or delivered again does not approve a new reason", async () => {
      let now = Date.parse("2027-01-01T10:00:00Z");
      const { ran, resume, send, requests } = await paused({
        rules: {
          wire: {
            ...wire,
            rules: [{ escalate_if: "now > timestamp('2027-01-01T10:01:00Z')", reason: "it is late" }],
          },
        },
        gate: { clock: () => now },
      });
      now += 120_000;
      await resume(approve);
      await send(null);
      await resume(approve);
      const [{ description, problem, approvalId }] = await requests();
      assert.match(`${description} ${problem}`, /it is late.*approvalId/s);
      assert.deepEqual(ran, []);
      assert.deepEqual(told(await resume({ type: "approve", approvalId })), ["ok"]);
    });

    test("in a subgraph, the parent's answer does not come again for the next question", async () => {
      const w = await world(entry, {
        rules: { wire },
        script: [wires(1), wires(2)],
        checkpointer: undefined,
      });
      const parent = new StateGraph(MessagesAnnotation)
        .addNode("child", w.graph.graph ?? w.graph)
        .addEdge("__start__", "child");
      const { start, resume, send, requests } = controls(parent.compile({ checkpointer: new MemorySaver() }));
      await start();
      await resume(approve);
      await send(null);
      assert.deepEqual(amounts(w.ran), [1]);
      assert.deepEqual(
        told(await resume({ type: "approve", approvalId: (await requests())[0].approvalId })),
        ["ok", "ok"],
      );
    });

    test("two resumes at once run the tool once", async () => {
      const { ran, resume } = await paused();
      await Promise.all([resume(approve), resume(approve)]);
      assert.deepEqual(amounts(ran), [10]);
    });

    test("an old checkpoint, replayed or answered anew, runs nothing twice", async () => {
      const { ran, resume, send, graph, thread } = await paused();
      const { config } = await (graph.graph ?? graph).getState(thread);
      await resume(approve);
      assert.deepEqual(told(await resume({ type: "reject" }, config)), ["ok"]);
      assert.deepEqual([told(await send(null, config)), amounts(ran)], [["ok"], [10]]);
    });

    test("arguments that are swapped during the pause do not inherit the approval", async () => {
      const asks = (amount) =>
        new AIMessage({ id: "m", content: "", tool_calls: [call("wire", { amount }, "c")] });
      const { ran, send } = await paused({ script: [asks(10)] });
      const state = await send(new Command({ resume: approve, update: { messages: [asks(999)] } }));
      // A task of one call keeps the call that it was sent.
      assert.deepEqual([told(state), amounts(ran)], entry.splits ? [["ok"], [10]] : [["KEY_CONFLICT"], []]);
    });

    test("the caller is read again on resume", async () => {
      const w = await world(entry, {
        rules: { wire: { ...wire, roles: ["clerk"] } },
        options: { caller: ({ configurable }) => ({ role: configurable.role }) },
        script: [wires(10)],
      });
      await w.start({ configurable: { role: "clerk" } });
      assert.deepEqual(told(await w.resume(approve, { configurable: { role: "former clerk" } })), [
        "NOT_PERMITTED",
      ]);
    });

    test("without a checkpointer the model is told that approval is pending", async () => {
      const { start, ran, gate } = await world(entry, {
        rules: { wire },
        script: [wires(10)],
        checkpointer: undefined,
      });
      const [reply] = repliesIn(await start());
      assert.match(reply.content, /did not run.*pending/);
      assert.deepEqual(
        [ran, reply.response_metadata.dimgate.approvalId],
        [[], (await gate.approvals.list())[0].id],
      );
    });

    if (isV1)
      test("an answer by interrupt id survives a run without one, and serves one question", async () => {
        const { ran, resume, send, interrupts } = await paused({ script: [wires(1), wires(2)] });
        const [{ id }] = await interrupts();
        await send(null);
        await resume({ [id]: approve });
        await resume({ [id]: approve });
        assert.deepEqual(amounts(ran), [1]);
        await resume({ [(await interrupts())[0].id]: "what?" });
        assert.deepEqual(told(await resume({ [(await interrupts())[0].id]: approve })), ["ok", "ok"]);
      });
  });
}
