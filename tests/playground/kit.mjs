import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fromRoot } from "../../js/test/support.mjs";
import { launch } from "../report/kit.mjs";

export const BIN = fromRoot("dist/playground.js");

/** The playground's own server on a free port, and a browser. */
export async function start() {
  const server = spawn(process.execPath, [BIN, "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
  const [url] = String(await once(server.stdout, "data")).match(/http:\S+/);
  const browser = await launch();

  /** A page with a profile of its own. An error, a blocked request or an outside one fails the test. */
  async function visit(t, { at = url, ...options } = {}) {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const [page, faults] = [await context.newPage(), []];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", (dialog) => (dialog.type() === "alert" ? faults.push("alert") : dialog.accept()));
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(at).origin) faults.push(request.url());
    });
    t.after(() => context.close().then(() => assert.deepEqual(faults, [])));
    await page.goto(at);
    await settled(page);
    return page;
  }
  return { url, browser, visit, stop: () => browser.close().finally(() => server.kill()) };
}

export const settled = (page) => page.locator('[role="tabpanel"][aria-busy="false"]').waitFor();

export async function press(within, name, role = "button") {
  await within.getByRole(role, { name }).first().click();
  await settled(within.page?.() ?? within);
}

export async function choose(page, label) {
  await page.getByLabel("Policy to work on").selectOption({ label });
  await settled(page);
}

export const editor = (page, name = "Policy") => page.getByRole("textbox", { name, exact: true });

/** Replaces the editor's text, as a paste does. */
export async function write(page, text, name) {
  await editor(page, name).press("ControlOrMeta+a");
  await editor(page, name).evaluate((element, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, text);
}

export async function drop(page, name, content) {
  const dataTransfer = await page.evaluateHandle(
    ([name, base64]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (one) => one.charCodeAt(0))], name));
      return transfer;
    },
    [name, Buffer.from(content).toString("base64")],
  );
  await editor(page).dispatchEvent("drop", { dataTransfer });
  await settled(page);
}

/** Each scenario's verdict, label and code. */
export async function listed(page) {
  await settled(page);
  const rows = page.getByRole("list", { name: "Scenarios" }).locator(".row");
  return rows.evaluateAll((all) =>
    all.map((row) => [".badge", "span", "code"].map((part) => row.querySelector(part).textContent)),
  );
}

/** The code of each call in the timeline. */
export async function codes(page) {
  await settled(page);
  return page.locator(".step .code").allTextContents();
}

/** A policy whose one tool has many rules, and whose scenarios each take the kernel a while. */
export function heavyPolicy({ rules, scenarios }) {
  const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join("\n");
  return `agent: { agent_id: bot, contract: { allowed_policy_types: [work] } }
tools:
  work:
    rules:
${lines(rules, (n) => `      - require: numbers.all(n, n + args.n != -${n + 1})`)}
      - require: args.n != 0
context_store:
  numbers: [${Array.from({ length: 500 }, (_, n) => n).join(", ")}]
scenarios:
${lines(scenarios, (n) => `  - { label: case ${n}, call: { tool: work, args: { n: ${n} } }, expected: ${n ? "ACCEPT" : "REJECT"} }`)}
`;
}

export const picture = (page, name) =>
  process.env.SCREENSHOTS &&
  page.screenshot({ path: join(process.env.SCREENSHOTS, `playground-${name}.png`), fullPage: true });
