import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, effectsIn, payment, policyWith } from "./payments.mjs";
import { newPath, SHARED, withStore } from "./places.mjs";
import { HOSTS, Worker } from "./workers.mjs";

const policy = policyWith(100);

for (const [kind, skip] of Object.entries(SHARED)) {
  for (const [first, second] of [HOSTS, HOSTS.toReversed()]) {
    test(`${kind}: what ${first} wrote verifies, replays and binds in ${second}`, { skip }, (t) =>
      withStore(kind, async (location) => {
        const [effects, paid] = [newPath("effects"), payment(1, { amount: 60.1, memo: 'é😀 "\\\0\n' })];
        const writer = await Worker.in(t, first).open(location, { policy });
        const written = await writer.run(effects, [
          paid,
          payment(2, { amount: 40 }),
          { ...paid, callId: "other", tool: "steal" },
        ]);
        assert.deepEqual(
          written.map(({ code }) => code),
          ["OK", "LIMIT_EXCEEDED", "NOT_PERMITTED"],
        );
        assert.equal(await writer.finish(), 0);
        assert.equal((await audit(location)).decisions, 3);

        const reader = await Worker.in(t, second).open(location, { policy });
        const [again, over, within] = await reader.run(effects, [
          paid,
          payment(3, { amount: 40 }),
          payment(4, { amount: 39.9 }),
        ]);
        assert.deepEqual([again.replayed, again.result], [true, written[0].result]);
        assert.deepEqual([over.code, within.code], ["LIMIT_EXCEEDED", "OK"]);
        assert.deepEqual(
          effectsIn(effects).map(({ args }) => args.invoice),
          [1, 4],
        );
      }),
    );
  }
}
