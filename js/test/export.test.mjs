import assert from "node:assert/strict";
import { test } from "node:test";
import { checkExport } from "dimgate";
import { bench, policyOf } from "./support.mjs";

const verified = "flow.calls('verify').exists(c, c.args.id == args.id && c.result.ok)";
const shop = (rule = verified) =>
  policyOf(
    { verify: { effect: "read" }, pay: { rules: [{ require: rule }] } },
    { limits: [{ name: "twice", tools: ["pay"], max: 2 }] },
  );

async function exported(t) {
  const { gate, run, code } = await bench(t, shop());
  const other = gate.flow({ agent: "a", dfid: "g", tenant: "acme" });
  await run("verify", { id: 1 }, { does: () => ({ ok: true, age: 3 }) });
  await run("verify", { id: 2 }, { does: () => ({ ok: false }) });
  const codes = [await code("pay", { id: 1 }, { on: other })];
  for (const id of [1, 2, 1, 1]) codes.push(await code("pay", { id }));
  assert.deepEqual(codes, ["RULE_FAILED", "OK", "RULE_FAILED", "OK", "LIMIT_EXCEEDED"]);
  await gate.agents.suspend("a");
  await gate.audit.seal();
  const lines = [];
  for await (const line of gate.audit.export()) lines.push(line);
  return { lines, digest: gate.digest };
}

test("an export verifies and replays away from its store, also as Windows saves it", async (t) => {
  const { lines, digest } = await exported(t);
  for (const text of [lines.join("\n"), `\uFEFF${lines.join("\r\n")}\r\n\r\n`]) {
    const { verified, policies, replayed } = await checkExport(text, { policy: shop() });
    assert.deepEqual([verified.faults, verified.entries, policies], [[], lines.length, [digest]]);
    assert.deepEqual(replayed, { agreed: 7, changed: [], notReplayable: [] });
  }
  assert.equal((await checkExport(lines.join("\n"))).replayed, undefined);
});

test("a line that is edited, removed, repeated, moved or foreign is caught", async (t) => {
  const { lines } = await exported(t);
  for (const [tampered, fault] of [
    [lines.with(0, lines[0].replace('"id":1', '"id":9')), /edited/],
    [lines.toSpliced(1, 1), /missing/],
    [lines.toSpliced(1, 0, lines[1]), /^line 3 .*repeated/],
    [lines.with(0, lines[1]).with(1, lines[0]), /^line 2 .*out of order/],
    [["{}", ...lines], /^line 1 .*no journal entry/],
  ]) {
    const { verified } = await checkExport(tampered.join("\n"), { policy: shop() });
    assert.equal(verified.ok, false);
    assert.match(verified.faults[0].join(" "), fault);
  }
  await assert.rejects(checkExport("\n"), /empty/);
});

test("what another policy reads of a read's result is not replayable, and never agrees", async (t) => {
  const { lines } = await exported(t);
  const { replayed } = await checkExport(lines.join("\n"), {
    policy: shop(verified.replace("ok", "age > 1")),
  });
  assert.deepEqual([replayed.agreed, replayed.changed.length, replayed.notReplayable.length], [3, 0, 4]);
});

test("one tenant's export verifies after a prune", async (t) => {
  const { gate, run, clock } = await bench(t, shop(), { flow: { tenant: "acme" } });
  await run("verify");
  await run("verify", {}, { on: gate.flow({ agent: "a", tenant: "zeta" }) });
  clock.now += 1000;
  await gate.audit.prune({ before: clock.now });
  const lines = [];
  for await (const line of gate.audit.export({ tenant: "acme" })) lines.push(line);
  const { verified } = await checkExport(lines.join("\n"));
  assert.deepEqual([verified.faults, verified.pruned, lines.join().includes("zeta")], [[], 2, false]);
});
