// What the npm package must do, once it is installed in a project that has a copy of `consumer/`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { build, createLogger, preview } from "vite";
import { moduleSha256 } from "../../dist/index.js";
import { fromRoot } from "../../js/test/support.mjs";
import { launch } from "../report/kit.mjs";

const json = (file) => JSON.parse(readFileSync(fromRoot(file), "utf8"));
const manifest = json("package.json");
const digest = await moduleSha256();

/** For each entry point, its program in `consumer/` and what that prints. */
const WITHOUT_PEERS = {
  ".": ["core", new RegExp(`^${digest} ENVIRONMENT_BOUNDARY`)],
  "./shield": ["shield", /^DENIED by policy/],
};
const WITH_PEERS = {
  ...WITHOUT_PEERS,
  "./langgraph": ["langgraph", /did not run \(ENVIRONMENT_BOUNDARY\)/],
  "./roa": ["roa", /^ENVIRONMENT_BOUNDARY/],
  "./soa": ["soa", /^permission denied for tool TERMINATE/],
};
const FILES = {
  "./templates/*": "echoed: hello",
  "./dimgate.wasm": digest,
  "./policy.schema.json": json("policy.schema.json"),
  "./package.json": manifest.version,
};

/** Each binary is a server: its arguments, a path that it serves, and what that holds. */
const BINARIES = {
  "soa-langgraph-adapter-demo": [[], "/health", /alive/],
  "dimgate-playground": [["--port", "0"], "/", /<title>[^<]*dimgate/],
};

/** Type-checks the programs under both resolutions, and runs them. */
function usesEntryPoints({ cwd, run }, entries, options) {
  const files = Object.values(entries).map(([name]) => `consumer/${name}.ts`);
  for (const [module, moduleResolution] of [
    ["esnext", "bundler"],
    ["nodenext", "nodenext"],
  ]) {
    const compilerOptions = { module, moduleResolution, target: "es2023", strict: true, ...options };
    writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, files }));
    run(fromRoot("node_modules/.bin/tsc"));
  }
  for (const [name, printed] of Object.values(entries))
    assert.match(run("node", `consumer/${name}.js`), printed);
}

export function worksWithoutPeers(place) {
  usesEntryPoints(place, WITHOUT_PEERS, { skipLibCheck: false, types: [] });
  const program = 'await import("dimgate/langgraph").catch((error) => console.log(error.message))';
  assert.match(place.run("node", "--input-type=module", "-e", program), /npm install @langchain/);
}

export function worksWithPeers(place) {
  assert.deepEqual(Object.keys(manifest.exports).sort(), Object.keys({ ...WITH_PEERS, ...FILES }).sort());
  usesEntryPoints(place, WITH_PEERS, { skipLibCheck: false, types: ["node"] });
  assert.deepEqual(JSON.parse(place.run("node", "consumer/files.mjs")), FILES);
}

async function addressOf(server) {
  for await (const line of createInterface(server.stdout)) {
    const [url] = /http:\/\/(127\.0\.0\.1|localhost):\d+/.exec(line) ?? [];
    if (url) return url;
  }
  throw new Error(`${server.spawnfile} ended, and printed no address`);
}

export async function binariesServe({ cwd, env }) {
  assert.deepEqual(Object.keys(manifest.bin).sort(), Object.keys(BINARIES).sort());
  for (const [name, [args, path, content]] of Object.entries(BINARIES)) {
    const options = { cwd, env: { ...env, PORT: "0" }, stdio: ["ignore", "pipe", "inherit"] };
    const server = spawn(join(cwd, "node_modules/.bin", name), args, options);
    try {
      const response = await fetch((await addressOf(server)) + path);
      assert.match(await response.text(), content);
    } finally {
      server.kill();
    }
  }
}

export async function decidesInViteBuild(t, { cwd }) {
  // Vite only warns of a `node:` module in a page.
  const customLogger = createLogger("warn");
  const config = { root: join(cwd, "consumer"), configFile: false, customLogger };
  await build(config);
  assert.equal(customLogger.hasWarned, false);

  const server = await preview({ ...config, preview: { host: "127.0.0.1", port: 0 } });
  t.after(() => server.close());
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.on("pageerror", (error) => t.diagnostic(error.message));
  await page.goto(server.resolvedUrls.local[0]);
  assert.equal(await page.locator("output:not(:empty)").textContent(), `${digest} ENVIRONMENT_BOUNDARY`);
}
