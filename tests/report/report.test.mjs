import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import Database from "better-sqlite3";
import { program } from "../programs.mjs";
import { FINOPS, fill, launch, settled } from "./kit.mjs";

const [command, cwd, browser] = [program("dimgate"), mkdtempSync(join(tmpdir(), "dimgate-")), await launch()];
after(async () => {
  await browser.close();
  rmSync(cwd, { recursive: true });
});

/** Runs the command, and gives the path of the report that it wrote. */
function reportOf(args, env) {
  return new Promise((resolve, reject) =>
    execFile(command, args, { cwd, env: { ...process.env, USE_MOCK_LLM: "", ...env } }, (error, stdout) => {
      const path = stdout.match(/^\[REPORT\] (.*)$/m)?.[1];
      path ? resolve(path) : reject(error);
    }),
  );
}

/** The test fails if the page asks for anything, logs anything or opens a dialog. */
async function open(t, path, options) {
  const [page, url, surprises] = [await browser.newPage(options), pathToFileURL(path).href, []];
  page.on("request", (request) => request.url() === url || surprises.push(request.url()));
  for (const event of ["console", "pageerror", "dialog"]) page.on(event, (what) => surprises.push(what));
  t.after(async () => {
    await page.close();
    assert.deepEqual(surprises, []);
  });
  await page.goto(url);
  return page;
}

/** Runs the scenarios against a stand-in for Ollama, which always says `content`. */
async function withModel(t, policy, content) {
  const proposal = { action: "STOP", resource_id: "i-dev-worker-03", reason: content, confidence: 0.9 };
  const tool_calls = [{ function: { name: "Submit_Policy_Proposal", arguments: proposal } }];
  const reply = { message: { content, tool_calls }, done: true, prompt_eval_count: 300, eval_count: 21 };
  const server = createServer((request, response) =>
    request.resume().on("end", () => response.end(JSON.stringify(reply))),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const base = `http://127.0.0.1:${server.address().port}`;
  return reportOf(["run", policy, "--store", "memory"], { OLLAMA_BASE_URL: base });
}

const entries = (page) => page.locator(".flow > ol > li:visible");
const finops = await reportOf(["run", FINOPS, "--mock", "--store", "memory"]);

test("a model's output stays text", async (t) => {
  const markup = "</dd><script>document.title = 'ran'</script><img src=x.png>";
  const page = await open(t, await withModel(t, FINOPS, `${markup}\u202e\u001b`));
  const text = await page.locator(".flow").first().textContent();
  for (const part of [`Raw output${markup}U+202EU+001B`, "Modetools", "Tokens321", "Self-check", "Lower the"])
    assert.ok(text.includes(part), part);
  assert.equal(await page.locator("main script, img").count(), 0);
  assert.match(await page.title(), /^Audit report/);
  assert.match(await page.locator(".flow header").last().innerText(), /not as expected/);
});

test("withheld text says so", async (t) => {
  const policy = join(cwd, "secret.yaml");
  writeFileSync(policy, `${readFileSync(FINOPS)}\ntools: { TERMINATE: { secret: [token] } }`);
  const text = await (await open(t, await withModel(t, policy, "hunter2"))).innerText("main");
  assert.ok(text.includes("Text is withheld") && !text.includes("hunter2"));
});

test("a small report reads without JavaScript, and fits a phone", async (t) => {
  const page = await open(t, finops, { javaScriptEnabled: false, viewport: { width: 360, height: 700 } });
  assert.equal(await entries(page).count(), 8);
  assert.equal(await page.locator("#filters").isVisible(), false);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

test("search and filters pick entries, and the rest of a flow is a key away", async (t) => {
  const page = await open(t, finops);
  await page.getByLabel("Search").fill("LABELLED within");
  assert.equal(await settled(page), "0 entries match.");
  await page.getByLabel("Search").fill("I-DEV within");
  assert.equal(await settled(page), "2 entries match.");
  await page.getByLabel("Search").clear();
  await page.selectOption("[name=verdict]", "REJECT");
  assert.equal(await settled(page), "1 entry matches.");
  await page.getByText("Show the rest (1 entry)").press("Enter");
  assert.equal(await entries(page).count(), 2);
  await page.selectOption("[name=code]", "OK");
  assert.equal(await settled(page), "0 entries match.");
});

test("the theme follows the system and the button, and paper is light", async (t) => {
  const page = await open(t, finops, { colorScheme: "dark" });
  const ink = () => page.evaluate(() => getComputedStyle(document.body).color);
  const dark = await ink();
  await page.click("#theme");
  const light = await ink();
  assert.notEqual(light, dark);
  await page.click("#theme");
  await page.emulateMedia({ media: "print" });
  assert.equal(await ink(), light);
});

for (const perFlow of [1, 1200]) {
  test(`search and tampering reach the end of a large report, with ${perFlow} to a flow`, async (t) => {
    const store = join(cwd, `large-${perFlow}.db`);
    fill(command, store, 1200, perFlow);
    const edit = "UPDATE dimgate_journal SET value = replace(value, '<T&999>', '<T&edited>')";
    new Database(store).exec(edit).close();
    const page = await open(t, await reportOf(["report", "--store", store]));
    assert.match(await settled(page), /^Showing the first/);
    assert.match(await page.innerText(".banner"), /broken: 1 fault/);
    const first = await entries(page).count();
    await page.click("#more");
    await settled(page);
    assert.ok((await entries(page).count()) > first);

    await page.getByLabel("Search").fill('"<t&998>"');
    assert.equal(await settled(page), "1 entry matches.");
    await page.getByLabel("Search").clear();
    await page.selectOption("[name=verdict]", "broken");
    assert.equal(await settled(page), "1 entry matches.");
    assert.match(await page.innerText(".flow"), /Chain broken.*the entry was edited.*<T&edited>/s);

    await page.selectOption("[name=verdict]", "REJECT");
    while ((await settled(page)).startsWith("Showing")) await page.click("#more");
    assert.equal(await entries(page).count(), 400);
  });
}
