import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { change, commit, get, row, scan } from "./cases.mjs";
import { audit, effectsIn, payment, policyWith } from "./payments.mjs";
import { newPath } from "./places.mjs";
import { HOSTS, Worker } from "./workers.mjs";

const policy = policyWith(1000);

for (const host of HOSTS) {
  test(`${host}: a store's files and new folders are private`, async (t) => {
    const folder = newPath("new");
    const worker = await Worker.in(t, host, { shell: "umask 0" }).open(join(folder, "db"));
    await worker.step(commit(change("t", { put: { a: "1" } })));
    await worker.step({ secretKey: [] });
    const modes = [".", ...readdirSync(folder)].map((name) => [
      name,
      statSync(join(folder, name)).mode & 0o777,
    ]);
    const expected = { ".": 0o700, db: 0o600, "db-shm": 0o600, "db-wal": 0o600, "db.key": 0o600 };
    assert.deepEqual(Object.fromEntries(modes), expected);
  });

  test(`${host}: an empty key file is refused`, async (t) => {
    const path = newPath("db");
    writeFileSync(`${path}.key`, "\n");
    const worker = await Worker.in(t, host).open(path);
    assert.match((await worker.step({ secretKey: [] })).message, /the key file is empty/);
  });

  test(`${host}: what is not a store of this format is refused and left alone`, async (t) => {
    const [worker, text, newer] = [Worker.in(t, host), newPath("notes.txt"), newPath("db")];
    writeFileSync(text, "notes ".repeat(100));
    await worker.open(newer);
    new Sqlite(newer).exec("UPDATE dimgate_format SET format = 2").close();
    for (const [location, why] of [
      [text, /not a database/],
      [newer, /it has format 2, and this version of dimgate reads 1/],
      [dirname(text), /unable to open/],
      [join(text, "db"), /cannot be used/],
    ]) {
      const { error, message } = await worker.ask({ open: { location } });
      assert.equal(error, "STORE_UNAVAILABLE");
      assert.match(message, why);
      assert.ok(message.includes(location));
    }
    assert.equal(readFileSync(text, "utf8"), "notes ".repeat(100));
  });

  test(`${host}: while the file is locked nothing runs, and afterwards the call does`, async (t) => {
    const [path, effects] = [newPath("db"), newPath("effects")];
    const worker = await Worker.in(t, host).open(path, { policy, busyTimeout: 50 });
    const other = new Sqlite(path).exec("BEGIN IMMEDIATE");
    assert.equal((await worker.run(effects, [payment(1)]))[0].code, "STORE_BUSY");
    assert.deepEqual(effectsIn(effects), []);
    other.close();
    assert.equal((await worker.run(effects, [payment(1)]))[0].code, "OK");
    assert.equal(effectsIn(effects).length, 1);
  });

  test(`${host}: a locked file can be read and checked`, async (t) => {
    const path = newPath("db");
    const worker = await Worker.in(t, host).open(path, { busyTimeout: 50 });
    const other = new Sqlite(path).exec("BEGIN IMMEDIATE");
    t.after(() => other.close());
    assert.deepEqual(await worker.step(commit(change("t", { expect: { a: null } }))), []);
    assert.deepEqual(await worker.step(scan("records")), []);
  });

  test(`${host}: once files cannot grow nothing runs, and the journal stays whole`, async (t) => {
    const [path, effects] = [newPath("db"), newPath("effects")];
    const worker = await Worker.in(t, host, { shell: "trap '' XFSZ; ulimit -f 4096" }).open(path, { policy });
    const calls = Array.from({ length: 200 }, (_, invoice) => payment(invoice));
    const answers = await worker.run(effects, calls);
    const refused = answers.filter(({ code }) => code !== "OK");
    assert.deepEqual(new Set(refused.map(({ code }) => code)), new Set(["STORE_UNAVAILABLE"]));
    assert.equal(effectsIn(effects).length, calls.length - refused.length);
    assert.equal((await audit(path)).decisions, calls.length - refused.length);
  });

  test(`${host}: erased text leaves the files, even if a reader is in the way at first`, async (t) => {
    const path = newPath("db");
    const worker = await Worker.in(t, host).open(path);
    await worker.step(commit(change("t1", { append: { j: "a private payload" } })));
    const reader = new Sqlite(path).exec("BEGIN; SELECT * FROM dimgate_journal");
    const erased = worker.step(commit(change("t2", { erase: { j: "bare" }, forget: true })));
    await sleep(100);
    reader.close();
    assert.deepEqual(await erased, []);
    assert.deepEqual(await worker.step(get("journal", "j")), [row("j", "t1", "bare")]);
    for (const file of [path, `${path}-wal`]) assert.ok(!readFileSync(file).includes("private"), file);
  });
}

test("processes that race to create a file agree on it and on its key", async (t) => {
  const workers = [...HOSTS, ...HOSTS, ...HOSTS].map((host) => Worker.in(t, host));
  for (let round = 0; round < 10; round++) {
    const path = join(newPath("new"), "db");
    await Promise.all(workers.map((worker) => worker.open(path)));
    const keys = await Promise.all(workers.map((worker) => worker.step({ secretKey: [] })));
    assert.match(keys[0], /^[0-9a-f]{64}$/);
    assert.equal(new Set(keys).size, 1);
  }
});
