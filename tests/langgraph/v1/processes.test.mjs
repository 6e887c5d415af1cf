import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { lib, scratch } from "../kit.mjs";

const program = fileURLToPath(new URL("process.mjs", import.meta.url));

for (const entry of ["a hand-built graph", "createAgent"]) {
  test(`${entry} is resumed in new processes, by an answer and by an operator`, async (t) => {
    const folder = scratch(t);
    const run = (...answer) =>
      JSON.parse(execFileSync(process.execPath, [program, folder, entry, ...answer], { encoding: "utf8" }));
    const first = run();
    assert.deepEqual([first.ran, first.waiting], [[1], [2]]);
    assert.deepEqual(run('{"decisions":[{"type":"approve"}]}'), {
      ran: [2],
      waiting: [3],
      told: ["ok", "ok"],
    });

    const operator = await lib.dimgate.createGate({ store: join(folder, "journal.db") });
    const [{ id }] = await operator.approvals.list();
    await operator.approvals.resolve(id, { type: "edit", by: "dana", args: { amount: 4 } });
    assert.deepEqual(run("true"), { ran: [4], waiting: [], told: ["ok", "ok", "ok"] });
    assert.equal((await operator.audit.verify()).ok, true);
    await operator.close();
  });
}
