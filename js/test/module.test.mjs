import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { loadPolicy } from "dimgate";
import { bench, fromRoot, journal, policyOf } from "./support.mjs";

const bytes = readFileSync(fromRoot("dist/module/dimgate.wasm"));

test("the module stays under 3 MB, and 1 MB gzipped", () => {
  assert.ok(bytes.length < 3e6, `${bytes.length} bytes`);
  assert.ok(gzipSync(bytes).length < 1e6, `${gzipSync(bytes).length} bytes gzipped`);
});

test("the module imports only what builds JavaScript values", () => {
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(bytes));
  const names = imports.map(({ name }) => name.replace(/^(__wbg_)?(__wbindgen_)?|_[0-9a-f]{16}$/g, ""));
  const allowed = "Error Number exports generic is_string new object_clone_ref object_drop_ref set throw";
  assert.deepEqual([...new Set(names)].sort(), allowed.split(" "));
  const glue = readFileSync(fromRoot("dist/module/dimgate.js"), "utf8");
  assert.doesNotMatch(glue, /\b(Date|Math\.random|crypto|performance|globalThis)\b/);
});

test("after a trap the call is rejected and journalled, and the next one works", async (t) => {
  const source = policyOf({ t: { rules: [{ require: "size(args.s) > 0" }] } });
  const [policy, { gate, code, ran }] = [await loadPolicy(source), await bench(t, source)];
  const check = (s) => policy.check({ agent: "a", tool: "t", args: { s } });
  const before = [check(""), check("")];
  // Takes all the memory that the module may still grow into.
  const exhaust = () => {
    const { memory } = gate.internals.runtime.exports;
    memory.grow(32_768 - memory.buffer.byteLength / 65_536);
  };
  const large = "x".repeat(7 << 20);

  exhaust();
  assert.equal(check(large).code, "KERNEL_FAULT");
  assert.deepEqual([check("x").code, check(large.slice(0, 100)).code], ["OK", "OK"]);
  assert.match(before[1].reason, /does not hold/);

  exhaust();
  assert.deepEqual(
    await Promise.all([code("t", { s: "x" }), code("t", { s: large })]).then(([small]) => small),
    "OK",
  );
  exhaust();
  const larger = { s: large.replaceAll("x", "\n") };
  assert.equal(await code("t", larger), "KERNEL_FAULT");
  assert.equal((await journal(gate)).at(-1).code, "KERNEL_FAULT");
  assert.equal(await code("t", { s: "again" }), "OK");
  assert.deepEqual(ran.at(-1), ["t", { s: "again" }]);
});
