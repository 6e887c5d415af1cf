import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const FINOPS = fileURLToPath(new URL("../../scenarios/finops/config.yaml", import.meta.url));

export function launch() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = places.find(existsSync);
  if (!executablePath) throw new Error("these tests need `chromium` on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Journals `count` decisions, a third of them rejections, and the outcomes of the others. */
export function fill(command, store, count, perFlow) {
  const lines = Array.from({ length: count }, (_, n) => {
    const call = { agent: "finops_autoscaler_v1", dfid: `job-${Math.floor(n / perFlow)}`, callId: `c${n}` };
    const args = { resource_id: n % 3 ? "i-dev-worker-03" : "i-prod-api-01", ticket: `<T&${n}>` };
    const outcome = n % 3 ? [{ ...call, settle: { status: "succeeded" } }] : [];
    return [{ ...call, tool: "STOP", args }, ...outcome];
  });
  decide(command, FINOPS, store, lines.flat());
}

export function decide(command, policy, store, lines) {
  const input = lines.map((line) => `${JSON.stringify(line)}\n`).join("");
  execFileSync(command, ["decide", policy, "--store", store], { input, stdio: ["pipe", "ignore", "pipe"] });
}

/** Waits for the search in hand, and gives what the page says of it. */
export async function settled(page) {
  const status = page.locator('#status[aria-busy="false"]');
  await status.waitFor({ state: "attached" });
  return status.textContent();
}
