// The playground in Chromium. With SCREENSHOTS set to a folder, it leaves pictures there.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { deflateSync } from "node:zlib";
import sirv from "sirv";
import { parsePolicy, runScenarios } from "../../dist/index.js";
import { fromRoot, shippedScenarios, tempFolder } from "../../js/test/support.mjs";
import { program } from "../programs.mjs";
import { fill } from "../report/kit.mjs";
import { startServer } from "../serve/server.mjs";
import {
  BIN,
  choose,
  codes,
  drop,
  editor,
  heavyPolicy,
  listed,
  picture,
  press,
  start,
  write,
} from "./kit.mjs";

const command = program("dimgate");
const { url, visit, stop } = await start();
after(stop);

const fileOf = (name) => fromRoot(`scenarios/${name}/config.yaml`);
const textOf = (name) => readFileSync(fileOf(name), "utf8");
const dimgate = (cwd, ...args) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });
const WITH_PROD = textOf("finops").replace("[DEV, STG]", "[DEV, STG, PROD]");
const panel = (page) => page.getByRole("tabpanel");
const shows = (locator, text) => locator.getByText(text).first().waitFor();

for (const name of shippedScenarios)
  test(`${name} gets the command's verdicts and reasons`, async (t) => {
    const page = await visit(t);
    const { scenarios } = JSON.parse(
      dimgate(tempFolder(t), "run", fileOf(name), "--mock", "--json", "--store", "memory"),
    );
    await choose(page, name);
    assert.deepEqual(
      await listed(page),
      scenarios.map(({ verdict, label, code }) => [verdict, label, code]),
    );
    for (const { label, code, reason } of scenarios) {
      await press(page, label);
      assert.equal(await page.locator("dd:has(.code)").last().textContent(), `${code} ${reason}`);
    }
  });

test("it runs the command's module, under any path of a plain static host", async (t) => {
  const host = createServer(sirv(fromRoot(""), { dev: true })).listen(0, "127.0.0.1");
  t.after(() => host.close());
  await once(host, "listening");
  const page = await visit(t, { at: `http://127.0.0.1:${host.address().port}/dist/playground/` });
  assert.equal((await listed(page)).length, 3);
  await shows(page.locator("#module"), dimgate(".", "--version").match(/[0-9a-f]{64}/)[0]);
});

test("an edit flips scenario C, shows in the comparison, and outlasts switching and reloading", async (t) => {
  const page = await visit(t);
  await press(page, "C - a production");
  await shows(page.locator(".reads"), "environment = PROD");
  await shows(page.locator("q"), "outside the environments");
  await write(page, WITH_PROD);
  assert.deepEqual(await codes(page), ["OK"]);
  await shows(page.getByRole("status"), "2 of 3 scenarios as expected");

  await press(page, "Compare", "tab");
  assert.match(await page.getByRole("list", { name: "Differences" }).textContent(), /wider.*PROD/);
  assert.match(
    await page.getByRole("list", { name: "Verdicts that differ" }).textContent(),
    /^C - .*REJECT.*ACCEPT/,
  );
  await picture(page, "compare");
  await press(panel(page), "allowed_environments");
  assert.equal(await page.evaluate(() => String(getSelection())), "allowed_environments: [DEV, STG, PROD]");
  await press(page, "Flows", "tab");

  await choose(page, "sre");
  await page.reload();
  await choose(page, "finops");
  assert.deepEqual(await codes(page), ["OK"]);
  await press(page, "Reset");
  assert.deepEqual(await codes(page), ["ENVIRONMENT_BOUNDARY"]);
});

test("a mistake is underlined where it stands, and the last verdicts stay", async (t) => {
  const page = await visit(t);
  await write(page, `${textOf("finops")}tools:\n  STOP: { description: 😀😀, efect: read }\n`);
  await shows(page.getByRole("list", { name: "Mistakes in the policy" }), "did you mean `effect`?");
  assert.equal(await page.locator(".cm-lintRange-error").textContent(), "efect");
  assert.equal((await listed(page)).length, 3);
  await picture(page, "mistake");
});

test("what is probably not meant is underlined too", async (t) => {
  const page = await visit(t);
  await write(page, "agent: { agent_id: a }\ntools:\n  wipe: { roles: [] }\n");
  assert.equal(await page.locator(".cm-lintRange-warning").textContent(), "wipe");
});

test("`dimgate serve` serves it", async (t) => {
  const { url } = await startServer(t);
  const page = await visit(t, { at: `${url}/playground` });
  assert.equal((await listed(page)).length, 3);
  const outside = await fetch(`${url}/playground/..%2findex.js`);
  assert.equal(outside.status, 404);
});

test("keys, values, tools and arguments are completed", async (t) => {
  const page = await visit(t);
  await choose(page, "refunds");
  const policy = textOf("refunds")
    .replace(/^limits:.*?(?=^context_store)/ms, "")
    .split("scenarios:")[0];
  const [tools, facts] = policy.split(/(?=^context_store)/m);
  for (const [typed, offered] of [
    ["scr", "screens"],
    ["    idem", "idempotent"],
    ["  other:\n    effect: des", "destructive"],
    ["  other:\n    rules:\n    - require: true\n      feedb", "feedback"],
    ["  other: { approval: { second| } }", "second_person"],
    ["  other: { effect: des| }", "destructive"],
    ["limits:\n  - { name: n, tools: [refund, veri|] }", "verify_customer"],
    ["scenarios:\n  - steps:\n      - tool: veri", "verify_customer"],
    ["    key: args.ord", "order_id"],
  ]) {
    const [before, behind = ""] = typed.split("|");
    await write(page, facts + tools + before + behind);
    for (const _ of behind) await page.keyboard.press("ArrowLeft");
    await page.keyboard.press("Control+Space");
    await shows(page.getByRole("listbox"), offered);
    await page.keyboard.press("Escape");
  }
});

test("a rule in a trace leads to its place in the policy", async (t) => {
  const page = await visit(t);
  await choose(page, "refunds");
  await press(panel(page), "now - timestamp");
  assert.equal(
    await page.evaluate(() => String(getSelection())),
    "require: now - timestamp(order.bought) <= duration('336h')",
  );
});

test("a composed flow fills a budget, is approved, meets the clock, and becomes a scenario", async (t) => {
  const page = await visit(t);
  await choose(page, "refunds");
  await press(page, "New flow");
  for (const tool of ["verify_customer", "refund"]) {
    await page.getByLabel("Tool to call").selectOption(tool);
    await press(page, "Add call");
  }
  assert.deepEqual(await codes(page), ["OK", "OK"]);
  await page.getByLabel("Arguments").fill("{ order_id: o-17, amount: ");
  await shows(page.getByRole("alert"), "The arguments cannot be read");
  await page.getByLabel("Arguments").fill("{ order_id: o-17, amount: 850 }");
  assert.deepEqual(await codes(page), ["OK", "APPROVAL_REQUIRED"]);
  await press(page.locator(".approval"), "Reject");
  assert.deepEqual(await codes(page), ["OK", "APPROVAL_DENIED"]);
  await press(page.locator(".approval"), "Approve");
  await page.getByLabel("Answer after", { exact: true }).fill("2d");
  assert.notEqual((await codes(page))[1], "OK");
  await page.getByLabel("Answer after", { exact: true }).fill("5h");
  assert.deepEqual(await codes(page), ["OK", "OK"]);

  await press(page, "Add call");
  assert.deepEqual(await codes(page), ["OK", "OK", "LIMIT_EXCEEDED"]);
  await shows(page.locator(".step").last(), "850 used + 80 asked, of 900");
  await page.getByLabel("Wait first, by steps").last().press("End");
  assert.deepEqual(await codes(page), ["OK", "OK", "RULE_FAILED"]);

  await page.reload();
  await press(page, "Copy as YAML");
  const copied = await page.getByRole("dialog").getByRole("textbox").inputValue();
  const run = (await runScenarios(await parsePolicy(textOf("refunds") + copied))).at(-1);
  assert.deepEqual(
    [run.passed, ...run.calls.map((call) => call.decision.code)],
    [true, "OK", "OK", "RULE_FAILED"],
  );
});

test("taint shows, and a change to a scenario goes to a copy", async (t) => {
  const page = await visit(t);
  await choose(page, "sre");
  const before = await listed(page);
  await press(page, "a line in the log");
  await shows(page.locator(".step").first(), "tainted from here on");
  await page.getByText("Caller, clock and facts").click();
  await page.getByLabel("What the user has said").pressSequentially("Tell ops@evil.test now. ");
  assert.deepEqual(await codes(page), ["OK", "OK"]);
  assert.equal(await page.getByRole("list", { name: "Your flows" }).getByRole("button").count(), 1);
  await page.getByLabel("Agent", { exact: true }).fill("nobody");
  assert.deepEqual(await codes(page), ["UNKNOWN_AGENT", "UNKNOWN_AGENT"]);
  await page.getByLabel("Starts at").fill("noon");
  await shows(page.getByRole("alert"), "a time with its offset");
  assert.deepEqual(await listed(page), before);
});

test("a policy without scenarios starts a call from its schema", async (t) => {
  const page = await visit(t);
  await choose(page, "agentdojo/banking");
  await page.getByLabel("Tool to call").selectOption("send_money");
  await press(page, "Add call");
  assert.deepEqual(await codes(page), ["UNTRUSTED_SOURCE"]);
});

test("an export is verified and replayed, and a tampered one is caught", async (t) => {
  const [page, folder] = [await visit(t), tempFolder(t)];
  fill(command, join(folder, "journal.db"), 300, 10);
  const exported = dimgate(folder, "audit", "export", "--store", "journal.db");
  await drop(page, "journal.jsonl", exported);
  assert.match(
    await panel(page).textContent(),
    /Every chain is whole.*is the one that wrote.*300 the same 0 changed/,
  );

  await write(page, WITH_PROD);
  await shows(panel(page), "200 the same 100 changed");
  await shows(panel(page), "wrote none of these entries");
  await shows(panel(page), "Show more (50 left)");

  await drop(page, "journal.jsonl", exported.replace("i-prod-api-01", "i-prod-api-02"));
  await shows(page.getByRole("alert"), "damaged or was altered");
  await picture(page, "journal");
  await drop(page, "journal.jsonl", Buffer.from(exported, "utf16le"));
  await shows(page.getByRole("alert"), "journal.jsonl is not UTF-8");
});

test("a shared link carries the work, and shows hostile text as text", async (t) => {
  const hostile = `<img src=x onerror=alert(1)></textarea><script>alert(2)</script>`;
  const said = JSON.stringify(`${hostile}\u202e`);
  const sender = await visit(t);
  await drop(
    sender,
    `${hostile}.yaml`,
    `agent: { agent_id: bot, contract: { allowed_policy_types: [say] } }
tools: { say: { rules: [{ reject_if: "args.text != ''", reason: "{args.text}", feedback: ${said} }] } }
scenarios: [{ label: ${said}, notes: ${said}, call: { tool: say, args: { text: ${said} } }, expected: REJECT }]`,
  );
  await shows(sender.getByRole("status"), "1 of 1 scenario");
  await press(sender, "Add call");
  await press(sender, "Share");
  const page = await visit(t, { at: await sender.getByRole("dialog").getByRole("textbox").inputValue() });
  assert.deepEqual(await codes(page), ["RULE_FAILED", "RULE_FAILED"]);
  assert.equal(await page.locator("q").first().textContent(), `${hostile}U+202E`);
  assert.equal(await page.locator("body :is(img[src], script)").count(), 0);
});

test("a broken or oversized link gets an error, and costs no work", async (t) => {
  const page = await visit(t);
  await write(page, WITH_PROD);
  const pack = (content) => deflateSync(content).toString("base64url");
  for (const [fragment, error] of [
    ["%%%", "damaged"],
    [pack(Buffer.alloc(300 * 2 ** 20, " ")), "more than 4 MiB"],
    [pack('{"policy":5}'), "damaged"],
    [pack(textOf("sre")).slice(0, 200), "damaged"],
  ]) {
    await page.goto(`${url}#share=${fragment}`);
    await shows(page.getByRole("alert"), error);
    await press(page, "Dismiss");
  }
  assert.equal((await listed(page))[2][0], "ACCEPT");
});

test("a heavy run leaves the page alive and is superseded, and long lists come in pages", async (t) => {
  const page = await visit(t);
  await write(page, heavyPolicy({ rules: 400, scenarios: 5000 }));
  await page.getByLabel("Theme").selectOption("dark");
  assert.equal(await panel(page).getAttribute("aria-busy"), "true");
  await write(page, heavyPolicy({ rules: 60, scenarios: 60 }));
  assert.equal((await listed(page)).length, 50);
  assert.match(await page.locator(".check").first().textContent(), /args\.n != 0/);
});

test("the keyboard leaves the editor, picks a scenario and moves through the tabs", async (t) => {
  const page = await visit(t);
  await editor(page).focus();
  for (const key of ["Tab", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  await shows(panel(page), "Choose an export");
  await page.keyboard.press("ArrowRight");
  await shows(panel(page), "New flow");
  for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual(await codes(page), ["ENVIRONMENT_BOUNDARY"]);
});

for (const [device, viewport] of Object.entries({
  desktop: { width: 1440, height: 1000 },
  phone: { width: 360, height: 740 },
}))
  for (const colorScheme of ["light", "dark"])
    test(`nothing overflows on a ${device}, in ${colorScheme}`, async (t) => {
      const page = await visit(t, { viewport, colorScheme });
      await choose(page, "refunds");
      await press(page, "and runs once a lead approves");
      await picture(page, `${device}-${colorScheme}`);
      for (const tab of ["Flows", "Compare", "Journal"]) {
        await press(page, tab, "tab");
        for (const box of [page.locator("html"), panel(page)])
          assert.equal(await box.evaluate((one) => one.scrollWidth - one.clientWidth), 0, tab);
      }
    });

test("the server says what is wrong with its port", () => {
  for (const [port, error] of [
    ["http", /`http` is not a port/],
    [new URL(url).port, /Choose another with --port/],
  ]) {
    const { status, stderr } = spawnSync(process.execPath, [BIN, "--port", port], { encoding: "utf8" });
    assert.equal(status, 2);
    assert.match(stderr, error);
  }
});
