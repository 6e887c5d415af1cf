// The approvals page in Chromium. With SCREENSHOTS set to a folder, it leaves pictures there.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MemorySaver, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { chromium } from "playwright-core";
import { z } from "zod";
import { createGate } from "../../dist/index.js";
import { gatedToolNode } from "../../dist/langgraph/index.js";
import { startServer } from "./server.mjs";
import { call, shop } from "./shop.mjs";

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert.ok(executablePath, "`chromium` is not on PATH");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

async function open(t, server, options) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  const response = await page.goto(server.url);
  assert.match(response.headers()["content-security-policy"], /^default-src 'none'/);
  return page;
}

async function signIn(page, key) {
  await page.getByLabel("Approver's key").fill(key);
  await page.keyboard.press("Enter");
}

const danaOf = (server) => server.key("acme", "approver", "--name=dana", "--role=lead");
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const picture = (page, name) =>
  process.env.SCREENSHOTS &&
  page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });

test("a paused LangGraph run is approved with the keyboard, and resumes", async (t) => {
  const server = await startServer(t);
  server.push(shop);
  const [gate, wiped] = [await createGate({ store: server.store }), []];
  const wipe = tool(({ disk }) => `wiped ${wiped.push(disk)}`, {
    name: "wipe",
    schema: z.object({ disk: z.string() }),
  });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("tools", gatedToolNode([wipe], { gate, agent: "clerk", caller: () => ({ tenant: "acme" }) }))
    .addEdge("__start__", "tools")
    .compile({ checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: "ticket-7" } };
  const proposal = new AIMessage({
    content: "",
    tool_calls: [{ id: "c-1", name: "wipe", args: { disk: "sdb" } }],
  });

  const page = await open(t, server);
  await signIn(page, danaOf(server));
  await page.getByText("No call waits.").waitFor();
  const paused = await graph.invoke({ messages: [proposal] }, thread);
  assert.deepEqual(wiped, []);
  await page.getByText('"disk": "sdb"').first().waitFor();
  await picture(page, "light");
  await page.getByLabel("Why, for the journal").fill("it is a spare");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByText("Approved.").waitFor();

  const { messages } = await graph.invoke(null, thread);
  assert.deepEqual([wiped, messages.at(-1).content], [["sdb"], "wiped 1"]);
  const { approvalId } = paused.__interrupt__[0].value.actionRequests[0];
  const [answer] = (await server.as(danaOf(server))("GET", `/v1/approvals/${approvalId}`)).body.answer;
  assert.deepEqual(answer, { type: "approve", by: "dana", roles: ["lead"], why: "it is a spare" });
  await gate.close();
});

test("on a phone, what a model wrote is plain to see, and can be edited or rejected", async (t) => {
  const server = await startServer(t, { policy: shop });
  const agent = server.as(server.key("acme", "agent"));
  const args = {
    path: "report\u202efdp.exe\u200b\u{e0041}",
    note: "<img src=x onerror=alert(1)>\n",
    long: "x".repeat(90),
  };
  const [edited, rejected] = [call("wipe", args), call("wipe", { disk: "sda" }, { user: "sam\u001b[2J" })];
  for (const proposal of [edited, rejected]) await agent("POST", "/v1/decide", proposal);
  const page = await open(t, server, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  await signIn(page, danaOf(server));
  const [first, second] = ["report", "sda"].map((hasText) => page.getByRole("article").filter({ hasText }));
  await first.waitFor();
  assert.deepEqual(await page.locator("mark").allTextContents(), [
    "\\u202e",
    "\\u200b\\udb40\\udc41",
    "\\u001b",
  ]);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

  await press(first, "Edit…");
  const editor = first.getByLabel("New arguments");
  assert.deepEqual(JSON.parse(await editor.inputValue()), args);
  await press(second, "Reject…");
  await second.getByLabel("What the model is told").fill("Not that disk.");
  await picture(page, "dark");
  for (const [text, problem] of [
    ["{", /not JSON/],
    ['{"path":1,"path":2}', /arguments are invalid/],
  ]) {
    await editor.fill(text);
    await press(first, "Approve as edited");
    await first.getByText(problem).waitFor();
  }
  await editor.fill('{"path":"report.pdf"}');
  await press(first, "Approve as edited");
  await press(second, "Reject");
  await page.getByText("No call waits.").waitFor();
  assert.deepEqual((await agent("POST", "/v1/decide", edited)).body.args, { path: "report.pdf" });
  assert.match((await agent("POST", "/v1/decide", rejected)).body.feedback, /Not that disk/);
});

test("it asks for what it lacks, and forgets the key on signing out", async (t) => {
  const server = await startServer(t, { env: { SHIELD_PROXY_TOKEN: "sesame" } });
  const page = await open(t, server);
  await signIn(page, server.key("acme", "agent"));
  await page.getByLabel("Proxy token").fill("sesame");
  await page.keyboard.press("Enter");
  await page.getByText("lacks the scope").waitFor();
  await signIn(page, danaOf(server));
  await page.getByText("dana (lead) at acme").waitFor();
  await page.reload();
  await press(page, "Sign out");
  assert.deepEqual(await page.evaluate(() => [sessionStorage.length, localStorage.length, location.search]), [
    0,
    0,
    "",
  ]);
});
