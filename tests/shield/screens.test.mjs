import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { createGate, MemoryStore } from "../../dist/index.js";
import { everything, policyOf } from "../../js/test/support.mjs";
import { declare, judged, transports } from "./kit.mjs";

const LEGAL = { name: "legal", action: "block", prompt: "The user asks for legal advice." };
const CARDS = { name: "cards", action: "redact", pattern: String.raw`\b\d{4}( ?\d{4}){3}\b` };
const CARD = "4111 1111 1111 1111";

for (const [name, open] of Object.entries(transports)) {
  describe(name, () => {
    test("policies are validated, listed, switched and deleted", async (t) => {
      const shield = (await open(t)).client();
      const { policies } = shield;
      for (const [fields, why] of [
        [{ ...LEGAL, action: "deny" }, /`action` must be one of/],
        [{ ...LEGAL, stage: "both" }, /`stage` must be one of/],
        [{ ...LEGAL, prompt: "Too short." }, /fewer than 20/],
        [{ ...LEGAL, confidenceThreshold: 0.2 }, /0.5 to 1/],
        [{ ...LEGAL, priorty: 1 }, /unknown field `priorty`/],
        [{ ...CARDS, pattern: "(" }, /unclosed group/],
        [{ ...CARDS, pattern: "x*" }, /empty text/],
      ]) {
        await assert.rejects(policies.create(fields), why);
      }
      assert.equal((await policies.validate("Use a regex to find the word.")).suggestions.length, 1);

      const { policy_id, version, stage } = await policies.create({ ...CARDS, action: "block" });
      const blocks = async () => (await shield.session("r").screenInput(CARD)) !== null;
      assert.deepEqual([version, stage, await blocks()], [1, "input", true]);
      await policies.disable(policy_id);
      assert.deepEqual([await blocks(), await policies.list({ enabledOnly: true })], [false, []]);
      await policies.enable(policy_id);
      assert.deepEqual([await blocks(), (await policies.list())[0].version], [true, 3]);
      await policies.delete(policy_id);
      await assert.rejects(policies.delete(policy_id), { status: 404 });

      await Promise.all(Array.from({ length: 10 }, () => policies.create({ ...CARDS, enabled: false })));
      await assert.rejects(policies.create(CARDS), { status: 400 });
      assert.equal((await policies.create({ ...CARDS, stage: "output" })).stage, "output");
    });

    test("a judge fires at its threshold, and whatever goes wrong with it blocks", async (t) => {
      const cases = [
        [judged(true, 0.8), "block"],
        [judged(true, 0.79), "pass"],
        [`Well:\n\`\`\`json\n${judged(false, 1)}\n\`\`\``, "pass"],
        [judged(true), "block"],
        [judged("no", 1), "block"],
        [`${judged(false, 1)} ${judged(true, 1)}`, "block"],
        [{ content: judged(false, 1), reason: "length" }, "block"],
        [{ status: 500, error: "down" }, "block"],
        [undefined, "block"],
      ];
      const { client, gate, requests } = await open(t, (_, n) => cases[n][0]);
      await client().policies.create(LEGAL);
      for (const [answer, action] of cases)
        assert.equal((await client().session("r").screen('May I "sue"?', "input")).action, action, answer);
      assert.equal(requests[0].messages[1].content, '"May I \\"sue\\"?"');
      assert.deepEqual(
        [await gate.audit.replay(), requests.length],
        [{ agreed: 9, changed: [], notReplayable: [] }, 9],
      );
    });

    test("a redaction that cannot be made blocks, and a judge never sees what a pattern took out", async (t) => {
      const passages = [["Ann Lee"], ["Ann Lee", "Bob"], []];
      const { client, requests } = await open(t, (_, n) => judged(true, 1, { passages: passages[n] }));
      for (const fields of [CARDS, { ...LEGAL, action: "redact" }]) await client().policies.create(fields);
      const screen = () => client().session("r").screen(`Ann Lee, ${CARD}, é Ann Lee`, "input");
      assert.equal((await screen()).redacted, "[REDACTED], [REDACTED], é [REDACTED]");
      for (const { safe, redacted } of [await screen(), await screen()])
        assert.deepEqual([safe, redacted], [false, null]);
      assert.doesNotMatch(JSON.stringify(requests), /4111/);
    });

    test("a session's tool results are screened", async (t) => {
      const shield = declare((await open(t)).client(), { logs: { roles: ["r"] } });
      await shield.syncRegistry();
      for (const fields of [CARDS, { name: "keys", action: "block", pattern: "sk-" }])
        await shield.policies.create({ ...fields, stage: "output" });
      const [logs] = shield.session("r").tools();
      assert.equal(await logs.invoke({ host: "a", say: `paid by ${CARD}` }), "paid by [REDACTED]");
      assert.match(await logs.invoke({ host: "a", say: "sk-1" }), /ran, but its result is withheld/);
      await shield.policies.create({
        name: "pins",
        stage: "output",
        action: "redact",
        pattern: String.raw`\bné \d+`,
      });
      const say = String.raw`{"t": "\ud83d\ude00 \q\nn\u00e9 42\n"}`;
      assert.equal(await logs.invoke({ host: "a", say }), String.raw`{"t": "\ud83d\ude00 \q\n[REDACTED]\n"}`);
      assert.match(await shield.session("r").screenInput([{ type: "text", text: "hi" }]), /only a string/);
      await assert.rejects(logs.invoke({ host: "a", say: `throw ${CARD}` }), { message: "throw [REDACTED]" });
    });
  });
}

test("judges are asked at once, and replay holds their judgements to a new policy", async () => {
  const screens = [LEGAL, { ...LEGAL, name: "rude", prompt: "It is rude.", action: "warn" }];
  const [store, asked] = [new MemoryStore(), []];
  const invoke = async ([[, system]]) => {
    asked.push(system);
    await null;
    assert.equal(asked.length, 2);
    return { content: judged(true, system.includes("rude") ? 0.9 : 0.7) };
  };
  const gate = await createGate({ policy: policyOf({}, { screens }), store, judge: { invoke } });
  const { verdict, action, text } = await gate.flow({ agent: "a" }).input("Sue them, you fool.");
  assert.deepEqual([verdict, action, text], ["ACCEPT", "warn", "Sue them, you fool."]);
  assert.doesNotMatch(everything(store), /fool/);
  const under = (screen) => gate.audit.replay({ policy: policyOf({}, { screens: [screen] }) });
  assert.equal((await under({ ...LEGAL, confidence_threshold: 0.6 })).changed[0].now, "SCREENED");
  assert.equal((await under(CARDS)).notReplayable.length, 1);

  const unjudged = await createGate({ policy: policyOf({}, { screens }), store: "memory" });
  const blocked = await unjudged.flow({ agent: "a" }).input("Hello.");
  assert.deepEqual([blocked.code, blocked.text], ["SCREENED", undefined]);
});

test("a judgement does not count for a screen that replaces its own meanwhile", async () => {
  const push = (prompt) =>
    gate.registry.push(policyOf({}, { screens: [{ ...LEGAL, prompt }] }), { allowWidening: true });
  const asked = [];
  const invoke = async (messages) => {
    asked.push(JSON.stringify(messages).includes("It is rude."));
    await push("It is rude.");
    return { content: judged(asked.at(-1), 1) };
  };
  const gate = await createGate({ store: "memory", judge: { invoke } });
  await push(LEGAL.prompt);
  assert.deepEqual(
    [(await gate.flow({ agent: "a" }).input("Fool.")).code, asked],
    ["SCREENED", [false, true]],
  );
});
