// The request rate of the stateless check against that of /health. It needs `wrk`, and builds a release.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { fromRoot } from "../../js/test/support.mjs";
import { startServer } from "./server.mjs";
import { CHECK, codeOf, shop } from "./shop.mjs";

const [ROUNDS, SECONDS] = [5, 2];
const connections = process.argv.length > 2 ? process.argv.slice(2) : ["1", "8", "32", "64", "256"];

execFileSync("cargo", ["build", "--locked", "--quiet", "--release"], { cwd: fromRoot(""), stdio: "inherit" });
const ends = [];
const server = await startServer(
  { after: (end) => ends.push(end) },
  { binary: fromRoot("target/release/dimgate") },
);

function rate(count, path, ...options) {
  const report = execFileSync("wrk", ["-t1", `-c${count}`, `-d${SECONDS}s`, ...options, server.url + path], {
    encoding: "utf8",
  });
  if (/Non-2xx|Socket errors/.test(report)) throw new Error(report);
  return Number(report.match(/Requests\/sec:\s*([\d.]+)/)[1]);
}

const median = (numbers) => numbers.toSorted((one, other) => one - other)[numbers.length >> 1];

try {
  server.push(shop);
  const [key, script] = [server.key("acme", "agent"), `${server.store}.lua`];
  const body = JSON.stringify({
    agent_key: "clerk",
    tool_name: "refund",
    user_role: "support",
    tool_params: { amount: 20 },
  });
  if (codeOf(await server.as(key)("POST", CHECK, body)) !== "OK") throw new Error("the call is not accepted");
  writeFileSync(script, `wrk.method = "POST"\nwrk.body = [[${body}]]\nwrk.headers["X-API-Key"] = "${key}"\n`);
  console.log(
    `${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}; medians of ${ROUNDS} rounds`,
  );
  for (const count of connections) {
    // In turns, so that other load on the machine falls on both alike.
    const rounds = Array.from({ length: ROUNDS }, () => [
      rate(count, "/health"),
      rate(count, CHECK, "-s", script),
    ]);
    const [health, check] = [0, 1].map((index) => Math.round(median(rounds.map((round) => round[index]))));
    const ratios = rounds.map(([health, check]) => check / health);
    const [least, middle, most] = [Math.min(...ratios), median(ratios), Math.max(...ratios)].map((ratio) =>
      ratio.toFixed(2),
    );
    console.log(
      `${count} connections: /health ${health}/s, check ${check}/s, ratio ${middle} (${least} to ${most})`,
    );
  }
} finally {
  for (const end of ends) await end();
}
