// The main job outside the checkout, from each way of installing. It builds from nothing, which takes
// minutes, so CI runs it and `npm test` does not. The git installs see what is committed.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { moduleSha256 } from "../../dist/index.js";
import { fromRoot, tempFolder } from "../../js/test/support.mjs";
import { binariesServe, decidesInViteBuild, worksWithoutPeers, worksWithPeers } from "./package.mjs";

const ROOT = fromRoot("");
const GIT_URL = pathToFileURL(ROOT).href.replace(/\/$/, "");
const REFUSAL = "Instance i-prod-api-01 is PROD; agent allowed_environments=['DEV', 'STG']";
const { version, devDependencies } = JSON.parse(readFileSync(fromRoot("package.json"), "utf8"));
const digest = await moduleSha256();
/** A copy, since a Vite build sets this process's `NODE_ENV` to production. */
const inherited = { ...process.env };

const without = (program) =>
  process.env.PATH.split(delimiter)
    .filter((folder) => !existsSync(join(folder, program)))
    .join(delimiter);

function project(t, variables) {
  const [cwd, env] = [tempFolder(t), { ...inherited, ...variables }];
  for (const folder of ["scenarios", "examples", "tests/install/consumer"])
    cpSync(fromRoot(folder), join(cwd, basename(folder)), { recursive: true });
  const options = { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  const run = (command, ...args) => {
    const { status, stdout, error } = spawnSync(command, args, options);
    if (error) throw error;
    assert.equal(status, 0, `${command} ${args.join(" ")}\n${stdout}`);
    return stdout;
  };
  return { cwd, env, run };
}

async function runsInNode(t, place, source) {
  const install = (...packages) => place.run("npm", "install", "--no-audit", "--no-fund", ...packages);
  writeFileSync(join(place.cwd, "package.json"), '{ "private": true, "type": "module" }');
  install(source);
  await t.test("the entry points that need no peers", () => worksWithoutPeers(place));
  await t.test("the binaries", () => binariesServe(place));
  await t.test("a Vite build", (t) => decidesInViteBuild(t, place));

  const peers = ["@langchain/core", "@langchain/langgraph", "langchain", "zod", "@types/node"];
  install(...peers.map((name) => `${name}@${devDependencies[name]}`));
  await t.test("every export, with the peers", () => worksWithPeers(place));
  assert.ok(place.run("node", "examples/finops-langgraph.mjs").includes(REFUSAL));
}

test("from the npm tarball, with no Rust on the path", (t) => {
  const place = project(t, { PATH: without("cargo") });
  assert.throws(() => place.run("cargo", "--version"), { code: "ENOENT" });
  execFileSync("npm", ["pack", "--silent", "--pack-destination", place.cwd], {
    cwd: ROOT,
    stdio: ["ignore", "ignore", "inherit"],
  });
  return runsInNode(t, place, `./dimgate-${version}.tgz`);
});

test("from npm install of a git URL", (t) => runsInNode(t, project(t), `git+${GIT_URL}`));

test("from cargo install of a git URL", (t) => {
  const { cwd, run } = project(t);
  run("cargo", "install", "--quiet", "--locked", "--root", ".", "--git", GIT_URL, "dimgate-cli");
  const command = join(cwd, "bin/dimgate");
  assert.ok(run(command, "--version").includes(digest));
  assert.ok(run(command, "run", "scenarios/finops/config.yaml", "--mock").includes(REFUSAL));
});

test("from the packaged crate, as a new crate's dependency", (t) => {
  const { cwd, run } = project(t);
  run(
    "cargo",
    "package",
    "--quiet",
    "--allow-dirty",
    "--no-verify",
    "--manifest-path",
    fromRoot("host/Cargo.toml"),
    "--target-dir",
    "packed",
  );
  run("tar", "-xf", `packed/package/dimgate-${version}.crate`);
  mkdirSync(join(cwd, "src"));
  const dependencies = `dimgate = { path = "dimgate-${version}" }\nserde_json = "1"`;
  writeFileSync(
    join(cwd, "Cargo.toml"),
    `[package]\nname = "app"\nedition = "2024"\n[dependencies]\n${dependencies}`,
  );
  writeFileSync(
    join(cwd, "src/main.rs"),
    `fn main() -> Result<(), dimgate::Error> {
      let gate = dimgate::Gate::builder().policy(&dimgate::Policy::load("scenarios/finops/config.yaml")?).open()?;
      let args = serde_json::json!({ "resource_id": "i-prod-api-01" });
      let ran = gate.flow("finops_autoscaler_v1").run(&dimgate::Call::new("1", "TERMINATE", &args), |_, _| panic!())?;
      Ok(print!("{} {}", dimgate::MODULE_SHA256, ran.decision.reason))
    }`,
  );
  assert.equal(run("cargo", "run", "--quiet"), `${digest} ${REFUSAL}`);
});
