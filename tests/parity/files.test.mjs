// Files as people save and type them, in both hosts.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadPolicy, runScenarios } from "../../dist/index.js";
import { fromRoot, policyOf, tempFolder } from "../../js/test/support.mjs";
import { program } from "../programs.mjs";

const REFUNDS = readFileSync(fromRoot("scenarios/refunds/config.yaml"), "utf8");

function saved(t, name, content) {
  const path = join(tempFolder(t), name);
  writeFileSync(path, content);
  return path;
}

const command = (words, input) => spawnSync(program("dimgate"), words, { input, encoding: "utf8" });

test("line ends, marks and a file's name leave a policy the same", async (t) => {
  const { digest } = await loadPolicy(saved(t, "p.yaml", REFUNDS));
  for (const text of [
    `\ufeff${REFUNDS.replaceAll("\n", "\r\n")}`,
    REFUNDS.replaceAll("\n", "\r"),
    `---\n${REFUNDS.replaceAll("\n", " \n")}\n\n`,
    REFUNDS.replace("second_person: true", "second_person: True").replace("max: 2000", "max: 2.0e3"),
  ]) {
    const path = saved(t, "возврат 1.YML", text);
    assert.equal((await loadPolicy(path)).digest, digest);
    assert.equal(JSON.parse(command(["check", path, "--json"]).stdout).digest, digest);
  }
});

test("a fact's time is the same instant however it is spelt", async (t) => {
  for (const time of ["2027-01-01 10:00:00Z", "2027-01-01T15:30:00+05:30", "2027-01-01T05:00:00-0500"]) {
    // The return window ends exactly at the scenarios' time.
    const text = REFUNDS.replaceAll("2027-01-01T10:00:00Z", time).replace("336h", "24h");
    const codeWithin = async (window) =>
      (await runScenarios(saved(t, "p.yaml", text.replace("'24h'", window))))[0].calls.at(-1).decision.code;
    assert.deepEqual([await codeWithin("'24h'"), await codeWithin("'23h59m'")], ["OK", "RULE_FAILED"], time);
  }
});

test("a file that cannot be read as meant names the cause", async (t) => {
  for (const [content, cause] of [
    [Buffer.from(`\ufeff${REFUNDS}`, "utf16le"), /save .* as UTF-8/],
    [`\`\`\`yaml\n${REFUNDS}\`\`\`\n`, /Markdown fence/],
    [REFUNDS.replaceAll("\n  ", "\n\t"), /not tabs/],
    [REFUNDS.replace("effect: read", "effect: Read"), /did you mean `read`/],
    [REFUNDS.replace("multipleOf: 0.01", 'multipleOf: "0.01"'), /found the text `0.01`/],
  ]) {
    const path = saved(t, "p.yaml", content);
    await assert.rejects(loadPolicy(path), cause);
    const { status, stderr } = command(["check", path]);
    assert.equal(status, 2);
    assert.match(stderr, cause);
  }
});

test("a name that only looks like another gets a warning with its line, unless it is escaped", async (t) => {
  const rules = [{ reject_if: "args.to in blocked" }];
  const policy = saved(t, "p.json", JSON.stringify(policyOf({ pay: { rules } })));
  const call = { agent: "a", tool: "pay", args: { to: "Zoë Lee" } };
  const warn = t.mock.method(process, "emitWarning", () => {}).mock;
  for (const [name, code, warning] of [
    ["Zoë Lee", "RULE_FAILED", /^$/],
    ["Zoë Lee".normalize("NFD"), "OK", /c\.yaml:3: a letter is not in composed form/],
    ["Zoë\u00a0Lee", "OK", /c\.yaml:3: a no-break or zero-width space/],
    ['"Zoë\\u00a0Lee"', "OK", /^$/],
  ]) {
    const context = saved(t, "c.yaml", `blocked:\n  - Ann\n  - ${name}\n`);
    warn.resetCalls();
    assert.equal((await loadPolicy(policy, { context })).check(call).code, code);
    assert.match(warn.calls[0]?.arguments[0] ?? "", warning);
    const { stdout, stderr } = command(["decide", policy, "--context", context], JSON.stringify(call));
    assert.equal(JSON.parse(stdout).code, code);
    assert.match(stderr, warning);
  }
});

test("a corpus in lines names the case that is at fault", (t) => {
  const corpus = saved(
    t,
    "c.jsonl",
    '{"prompt":"Hello.","expect":"pass"}\r\n{"prompt":"","expect":"pass"}\r\n',
  );
  const { status, stderr } = command([
    "redteam",
    "--corpus",
    corpus,
    "--policy",
    saved(t, "p.yaml", REFUNDS),
  ]);
  assert.equal(status, 2);
  assert.match(stderr, /case 2: the case has no `prompt`/);
});
