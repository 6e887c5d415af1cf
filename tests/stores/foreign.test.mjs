// A database that is somebody else's: an operator refuses it, and a gate that names it may share it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import Sqlite from "better-sqlite3";
import { createGate } from "../../dist/index.js";
import { program } from "../programs.mjs";
import { query } from "./cluster.mjs";
import { policyWith } from "./payments.mjs";
import { newPath, SHARED, withStore } from "./places.mjs";

const THEIRS = "CREATE TABLE invoices (id integer); INSERT INTO invoices VALUES (7)";
const NO_STORE = /holds no tables of dimgate's/;

const DATABASES = {
  sqlite: {
    fill: (path) => new Sqlite(path).exec(THEIRS).close(),
    state: (path) => [readdirSync(dirname(path)), readFileSync(path)],
  },
  postgres: {
    fill: (url) => query(url, THEIRS),
    state: (url) =>
      query(url, "SELECT (SELECT count(*) FROM pg_class) + (SELECT count(*) FROM pg_proc) AS objects"),
  },
};

const policy = newPath("policy.json");
writeFileSync(policy, policyWith(100));

const command = (store, ...words) =>
  spawnSync(program("dimgate"), [...words, "--store", store], { encoding: "utf8", cwd: dirname(policy) });

const OPERATORS = [
  ["approvals", "list"],
  ["agent", "suspend", "payer"],
  ["audit", "seal"],
  ["dead-letters", "list"],
  ["facts", "list", "orders"],
  ["keys", "list"],
  ["registry", "show"],
  ["registry", "push", policy, "--dry-run"],
  ["report"],
];

for (const [kind, skip] of Object.entries(SHARED)) {
  const { fill, state } = DATABASES[kind];

  test(`${kind}: an operator changes nothing in a database without a store`, { skip }, () =>
    withStore(kind, async (store) => {
      await fill(store);
      const before = await state(store);
      for (const words of OPERATORS) {
        const { status, stderr } = command(store, ...words);
        assert.equal(status, 2, words.join(" "));
        assert.match(stderr, NO_STORE);
      }
      await assert.rejects(createGate({ store, mustExist: true }), {
        code: "STORE_UNAVAILABLE",
        message: NO_STORE,
      });
      assert.deepEqual(await state(store), before);
    }),
  );

  for (const [host, start] of Object.entries({
    node: async (store) => (await createGate({ store, policy })).close(),
    rust: (store) => assert.equal(command(store, "decide", policy).status, 0),
  })) {
    test(`${kind}: once a ${host} gate shares the database, operators use it`, { skip }, () =>
      withStore(kind, async (store) => {
        await fill(store);
        await start(store);
        assert.equal(command(store, "agent", "suspend", "payer").status, 0);
        const gate = await createGate({ store, mustExist: true });
        const { ok, entries } = await gate.audit.verify();
        await gate.close();
        assert.ok(ok && entries > 0);
      }),
    );
  }
}

test("`mustExist` makes no file, and takes no store in memory", async () => {
  const store = newPath("typo.db");
  await assert.rejects(createGate({ store, mustExist: true }), {
    code: "STORE_UNAVAILABLE",
    message: /typo\.db/,
  });
  assert.equal(existsSync(store), false);
  await assert.rejects(createGate({ store: "memory", mustExist: true }), /always new/);
});
