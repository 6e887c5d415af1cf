// Times the report of 100,000 decisions: `node tests/report/bench.mjs`, after `cargo build --release`.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { decide, fill, launch, settled } from "./kit.mjs";

const DECISIONS = 100_000;
const command = fileURLToPath(new URL("../../target/release/dimgate", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "dimgate-"));

/** A heavy case: each refund meets four rules, one of them on the flow's history, and two limits. */
function fillRefunds(store) {
  const lines = Array.from({ length: DECISIONS / 2 }, (_, n) => {
    const [flow, callId] = [{ agent: "support_bot", dfid: `claim-${n}` }, `<T&${2 * n + 1}>`];
    const refund = { tool: "refund", args: { order_id: "o-17", amount: 600 }, now: "2027-01-02T10:00:00Z" };
    return [
      { ...flow, callId: "verify", tool: "verify_customer", args: { id: "c-4" } },
      { ...flow, callId: "verify", settle: { status: "succeeded", result: { ok: true } } },
      { ...flow, callId, role: "support", ...refund },
    ];
  });
  decide(
    command,
    fileURLToPath(new URL("../../scenarios/refunds/config.yaml", import.meta.url)),
    store,
    lines.flat(),
  );
}

const CASES = {
  "finops, one flow": (store) => fill(command, store, DECISIONS, DECISIONS),
  "finops, a flow each": (store) => fill(command, store, DECISIONS, 1),
  refunds: fillRefunds,
};

async function seconds(work) {
  const start = performance.now();
  await work();
  return Math.round((performance.now() - start) / 10) / 100;
}

async function inBrowser(path) {
  const browser = await launch();
  const page = await browser.newPage();
  await page.addInitScript(() => {
    window.pauses = [0];
    const note = (tasks) => window.pauses.push(...tasks.getEntries().map((task) => task.duration));
    new PerformanceObserver(note).observe({ type: "longtask" });
  });
  const open = await seconds(() => page.goto(pathToFileURL(path).href).then(() => settled(page)));
  const search = await seconds(async () => {
    await page.getByLabel("Search").fill(`<T&${DECISIONS - 1}>`);
    if ((await settled(page)) !== "1 entry matches.") throw new Error("the search missed the last decision");
  });
  const pause = await page.evaluate(() => Math.max(...window.pauses));
  await browser.close();
  return { "open, s": open, "search all, s": search, "longest pause, ms": pause };
}

try {
  for (const [name, fillStore] of Object.entries(CASES)) {
    const [store, path] = [join(folder, `${name}.db`), join(folder, "report.html")];
    fillStore(store);
    const write = () => execFileSync(command, ["report", "--store", store, "--output-path", path]);
    const times = [await seconds(write), await seconds(write), await seconds(write)];
    const size = Math.round(statSync(path).size / 1e5) / 10;
    console.log({ name, "write, s": times, MB: size, ...(await inBrowser(path)) });
    rmSync(store);
  }
} finally {
  rmSync(folder, { recursive: true });
}
