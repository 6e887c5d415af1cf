import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Sqlite from "better-sqlite3";
import { createGate } from "dimgate";
import { bench, everything, HOUR, journal, policyOf, tempFolder, throwing } from "./support.mjs";

const PAY = policyOf({ pay: { rules: [{ require: "args.n < 100" }] } });
const entry = (flow, seq) => `@/${flow}/${String(seq).padStart(12, "0")}`;
const allBytes = (folder) =>
  readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "latin1"))
    .join();

/** Three flows of six entries each in a SQLite file, sealed, and then changed by `sql`. */
async function tampered(t, sql) {
  const store = join(tempFolder(t), "journal.db");
  const { gate: writer, run, reopen } = await bench(t, PAY, { store });
  for (const dfid of ["f", "g", "h"])
    for (const n of [1, 2, 3]) await run("pay", { n }, { on: writer.flow({ agent: "a", dfid }) });
  const { digest } = await writer.audit.seal();
  new Sqlite(store).exec(sql).close();
  const { gate } = await reopen();
  const faults = async (seal) =>
    (await gate.audit.verify({ seal })).faults.map(([key, what]) => `${key}: ${what}`);
  return { gate, plain: await faults(), sealed: await faults(digest) };
}

test("verify finds an edited, removed or reordered entry", async (t) => {
  const at = (seq) => `WHERE key = '${entry("g", seq)}'`;
  const rename = (from, to) => `UPDATE dimgate_journal SET key = '${entry("g", to)}' ${at(from)};`;
  for (const [sql, fault] of [
    [
      `UPDATE dimgate_journal SET value = replace(value, '"n":2', '"n":9') ${at(3)}`,
      `${entry("g", 3)}: the entry was edited`,
    ],
    [
      `UPDATE dimgate_journal SET value = replace(value, 'ACCEPT', 'REJECT') ${at(3)}`,
      `${entry("g", 3)}: the entry was edited`,
    ],
    [`UPDATE dimgate_journal SET value = '' ${at(3)}`, `${entry("g", 3)}: the entry cannot be read`],
    [`DELETE FROM dimgate_journal ${at(1)}`, `${entry("g", 2)}: entries before this one are missing`],
    [
      `DELETE FROM dimgate_journal ${at(6)}`,
      `${entry("g", 6)}: the entry is missing, though the flow's head names it`,
    ],
    [
      "DELETE FROM dimgate_records WHERE key = 'flow/@/g'",
      `${entry("g", 1)}: the entry lies past its flow's head`,
    ],
    [
      rename(3, 0) + rename(4, 3) + rename(0, 4),
      `${entry("g", 3)}: the entry has been moved here from another place`,
    ],
    [
      `UPDATE dimgate_journal SET value = substr(value, 1, instr(value, ',"payload"') - 1) || '}' ${at(3)}`,
      `${entry("g", 3)}: the payload is gone, and no prune accounts for that`,
    ],
  ]) {
    assert.equal((await tampered(t, sql)).plain[0], fault);
  }
  assert.deepEqual((await tampered(t, "")).sealed, []);
});

test("a seal shows a missing flow, and a truncation that the head went along with", async (t) => {
  const back = `(SELECT json_object('seq', 4, 'hash', value ->> 'hash') FROM dimgate_journal WHERE key = '${entry("g", 4)}')`;
  for (const sql of [
    "DELETE FROM dimgate_journal WHERE key LIKE '@/g/%'; DELETE FROM dimgate_records WHERE key = 'flow/@/g'",
    `DELETE FROM dimgate_journal WHERE key > '${entry("g", 4)}' AND key < '@/h'; UPDATE dimgate_records SET value = ${back} WHERE key = 'flow/@/g'`,
  ]) {
    const { plain, sealed } = await tampered(t, sql);
    assert.deepEqual(
      [plain, sealed],
      [[], [`${entry("g", 6)}: the entry is missing, though the seal names it`]],
    );
  }
  assert.match(
    (await tampered(t, "DELETE FROM dimgate_records WHERE key LIKE 'seal/%'")).sealed[0],
    /no such seal/,
  );
});

test("verify, seal and export go through many pages while the gate is in use", async (t) => {
  const { gate, run } = await bench(t, PAY);
  const fill = (count) =>
    Promise.all(
      Array.from({ length: count }, (_, n) => run("pay", { n: 100 + n }, { on: gate.flow({ agent: "a" }) })),
    );
  await fill(1000);
  const { digest, flows } = await gate.audit.seal();
  const [verified] = await Promise.all([
    gate.audit.verify({ seal: digest }),
    fill(300).then(() => fill(300)),
  ]);
  assert.deepEqual([flows, verified.faults, (await journal(gate)).length], [1000, [], 1601]);
});

test("replay proves the same verdicts from recorded facts, and lists what a new policy would change", async (t) => {
  const rules = (most) => [{ require: `args.n <= ${most} && accounts[args.id].open` }];
  const policy = (most, max = 5) =>
    policyOf(
      { pay: { rules: rules(most) } },
      { live_facts: ["accounts"], limits: [{ name: "n", max, window: "1h" }] },
    );
  let open = true;
  const { store, run, clock } = await bench(t, policy(10), { facts: { accounts: () => ({ open }) } });
  for (const n of [1, 8, 20]) await run("pay", { id: "x", n });
  open = false;
  await run("pay", { id: "x", n: 1 });
  clock.now += 9 * HOUR;

  const { audit } = await createGate({ store });
  assert.deepEqual(await audit.replay(), { agreed: 4, changed: [], notReplayable: [] });
  const changes = async (next) =>
    (await audit.replay({ policy: next })).changed.map(({ was, now }) => [was, now]);
  assert.deepEqual(await changes(policy(5)), [["OK", "RULE_FAILED"]]);
  assert.deepEqual(await changes(policy(10, 1)), [["OK", "LIMIT_EXCEEDED"]]);
  // The call of 20 never got as far as its account, so nobody knows what would have been found.
  const wider = await audit.replay({ policy: policy(50) });
  assert.deepEqual(
    [wider.agreed, wider.notReplayable.map(({ reason }) => reason)],
    [3, ["the entry does not record a fact that is now read"]],
  );
});

test("an edited entry or policy is never counted as agreeing", async (t) => {
  for (const [table, agreed] of [
    ["journal", 6],
    ["records", 0],
  ]) {
    const { gate } = await tampered(
      t,
      `UPDATE dimgate_${table} SET value = replace(replace(value, '"n":2', '"n":4'), '< 100', '< 101')`,
    );
    assert.equal((await gate.audit.replay()).agreed, agreed);
  }
});

test("pruning erases old payloads from the file, keeps the chains whole, and lets nothing run again", async (t) => {
  const folder = tempFolder(t);
  const policy = policyOf({
    pay: {},
    ask: { effect: "destructive" },
    next: { rules: [{ require: "flow.calls('pay').all(c, c.args.to != '')" }] },
  });
  const { gate, run, code, clock, ran } = await bench(t, policy, {
    store: join(folder, "journal.db"),
    flow: { user: { id: "u", mail: "old-mail" } },
  });
  await run("pay", { to: "old-payee" }, { callId: "1", does: () => "old-receipt" });
  const { approvalId } = await run("ask", { to: "old-request" }, { callId: "2" });
  await gate.approvals.resolve(approvalId, {
    type: "edit",
    by: "dana",
    args: { to: "old-edit" },
    why: "old-reason",
  });
  const { digest } = await gate.audit.seal();
  clock.now += HOUR;
  await run("pay", { to: "new-payee" }, { on: gate.flow({ agent: "a" }) });

  assert.equal((await gate.audit.prune({ before: clock.now })).entries, 5);
  assert.deepEqual(
    [allBytes(folder).match(/old-\w+/g), allBytes(folder).includes("new-payee")],
    [null, true],
  );
  const { faults, pruned } = await gate.audit.verify({ seal: digest });
  assert.deepEqual([faults, pruned], [[], 5]);
  assert.equal((await gate.audit.replay()).notReplayable.length, 2);
  assert.equal((await run("pay", { to: "old-payee" }, { callId: "1" })).replayed, true);
  assert.deepEqual(
    [await code("ask", { to: "old-request" }, { callId: "2" }), await code("next"), ran.length],
    ["STALE_CONTEXT", "RULE_ERROR", 2],
  );
  await assert.rejects(gate.audit.prune({ before: clock.now + 1 }), /future/);
});

test("of a read's result only a digest and what rules read are kept", async (t) => {
  const tools = {
    look: { effect: "read" },
    pay: { rules: [{ require: "flow.calls('look').exists(c, c.result.rows.all(r, r.ok))" }] },
  };
  const { gate, store, run, code } = await bench(t, policyOf(tools));
  await run("look", {}, { does: () => ({ rows: [{ ok: true, ssn: "private" }], note: "private" }) });
  assert.equal(await code("pay"), "OK");
  assert.doesNotMatch(everything(store), /private/);
  const { result, resultDigest } = (await journal(gate))[1].payload;
  assert.deepEqual([result, resultDigest.length], [{ rows: [{ ok: true }] }, 64]);
});

test("secret arguments are in nothing that is stored or shown, and still reach the tool", async (t) => {
  const secret = 'hunter2"\\é';
  const login = {
    secret: ["password"],
    effect: "destructive",
    unattended_if: "args.user != 'root'",
    let: { known: "vault[args.password]" },
    rules: [{ require: "args.user != 'eve' && size(args.password) > 3" }],
  };
  const vault = (key) => (key.startsWith("hunter") ? { key } : undefined);
  const { gate, store, run, code, ran } = await bench(t, policyOf({ login }), { facts: { vault } });
  const echo = (args) => ({ said: `welcome ${args.password}`, raw: JSON.stringify(args) });
  const shown = [
    await run("login", { user: "eve", password: secret }, { trace: true }),
    await run("login", { user: "ann", password: `x${secret}` }),
    await run("logn", { password: secret }),
    await run("login", { user: "root", password: secret }, { callId: "root" }),
    await gate.approvals.list(),
    await run("login", { user: "root", password: secret, note: `it is ${secret}` }),
  ];
  await run("login", { user: "ann", password: secret }, { callId: "1", does: echo });
  await assert.rejects(
    run("login", { user: "bob", password: secret }, { does: throwing(new Error(`bad ${secret}`)) }),
  );
  shown.push(
    await run("login", { user: "ann", password: secret }, { callId: "1" }),
    await gate.deadLetters.list(),
  );
  assert.equal(shown.at(-2).result.said, "welcome [secret]");
  assert.equal(await code("login", { user: "ann", password: "hunter3" }, { callId: "1" }), "KEY_CONFLICT");

  const { id, args } = shown[4][0];
  await assert.rejects(
    gate.approvals.resolve(id, { type: "edit", by: "dana", args: { ...args, password: "hunter4" } }),
    /cannot be edited/,
  );
  await gate.approvals.resolve(id, { type: "edit", by: "dana", args: { ...args, user: "admin" } });
  await run("login", { user: "root", password: secret }, { callId: "root" });
  assert.deepEqual(ran.at(-1), ["login", { user: "admin", password: secret }]);
  assert.doesNotMatch(everything(store) + JSON.stringify(shown), /hunter/);
  assert.equal((await gate.audit.replay()).agreed, 0);
});

test("the key of secret digests lies outside the store", async (t) => {
  const store = join(tempFolder(t), "journal.db");
  const first = await bench(t, policyOf({ login: { secret: ["pin"] } }), { store });
  const login = ({ run }) => run("login", { pin: 1234 }, { callId: "1" });
  await login(first);
  assert.ok(existsSync(`${store}.key`));
  assert.equal((await login(await first.reopen())).replayed, true);
  assert.equal((await login(await first.reopen(undefined, { secretKey: "another" }))).code, "KEY_CONFLICT");
});

test("a misspelt option of an operator's command is an error, and a context needs its policy", async (t) => {
  const { gate } = await bench(t, policyOf({ pay: {} }));
  for (const command of [
    async () => gate.audit.export({ tenantId: "a" }),
    () => gate.audit.verify({ digest: "x" }),
    () => gate.approvals.list({ tenantId: "a" }),
    () => gate.facts.put({ orders: { o: 1 } }, { tenantId: "a" }),
    () => gate.agents.resume("a", { tenantId: "a" }),
  ])
    await assert.rejects(command, /unknown option/);
  await assert.rejects(gate.audit.replay({ context: {} }), /needs a `policy`/);
});

test("a journal with a fault is not sealed", async (t) => {
  const { gate, store, run } = await bench(t, policyOf({ pay: {} }));
  await run("pay", { amount: 1 });
  const [{ key, value }] = store.scan("journal", "", "\x7f", 1);
  const erase = [[key, value.replace('"amount":1', '"amount":2')]];
  store.commit({ token: "x", expect: [], put: [], delete: [], append: [], erase });
  await assert.rejects(gate.audit.seal(), /not sealed.*edited/);
});
