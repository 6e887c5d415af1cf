// Every sample in the manual is run. A page's samples share a folder: first its JavaScript runs, as one
// program, and then its commands, as one script.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { fromRoot, tempFolder } from "../../js/test/support.mjs";
import { program } from "../programs.mjs";
import { Cluster, withoutPostgres } from "../stores/cluster.mjs";
import { codeOf, PAGES, samplesOf, text } from "./manual.mjs";
import { GIVEN, POLICY, RUN_ELSEWHERE } from "./pages.mjs";

const { scripts } = JSON.parse(text("package.json"));

/** The developer's own settings must not reach a sample, which may prune a store. */
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(DIMGATE_|SHIELD_|OLLAMA_|PG|NODE_)/.test(name)),
);

/** A folder with the package installed, and the command on the path. `run` gives what a program printed. */
async function project(t, { files, starter, postgres }) {
  const cwd = tempFolder(t);
  cpSync(fromRoot("scenarios"), join(cwd, "scenarios"), { recursive: true });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(fromRoot(""), join(cwd, "node_modules/dimgate"));
  for (const path of ["node_modules/@langchain", "node_modules/langchain", "tests"])
    symlinkSync(fromRoot(path), join(cwd, path));

  const cluster = postgres && (await Cluster.start());
  if (cluster) t.after(() => cluster.stop());
  const PATH = dirname(program("dimgate")) + delimiter + process.env.PATH;
  const env = { ...inherited, PATH, DATABASE_URL: cluster?.url };
  const write = (name, content) => writeFileSync(join(cwd, name), content);
  const run = (command, ...args) => {
    const { status, stdout, stderr } = spawnSync(command, args, {
      cwd,
      env,
      encoding: "utf8",
      timeout: 60_000,
    });
    assert.equal(status, 0, `${args.at(-1)}\n${stdout}${stderr}`);
    return stdout;
  };

  if (starter) run("dimgate", "init");
  else write("dimgate.yaml", POLICY);
  for (const [name, content] of Object.entries(files ?? {})) write(name, content);
  return { write, run };
}

/** Each `console.log` must print what its comment says. */
function runJavaScript({ write, run }, code, { before = "", after = "", isTest }) {
  const imports =
    'import assert from "node:assert/strict"; import * as reader from "./tests/docs/reader.mjs";';
  write("sample.mjs", [imports, before, code, after].join("\n"));
  const printed = run(process.execPath, "--test-reporter=tap", "sample.mjs");
  if (isTest) return assert.match(printed, /^# pass [1-9]/m);
  const promised = Array.from(code.matchAll(/^console\.log\(.* \/\/ (.*\n)/gm), (match) => match[1]);
  assert.equal(printed, promised.join(""));
}

/** A command that builds, tests or measures takes too long to run here, so it is held to its script. */
function isHeldToScript(line) {
  const command = line.replace(/\s+#.*/, "");
  const [file, words] = RUN_ELSEWHERE[command] ?? [];
  const script = /^npm (?:run )?(test|(?<=run )\S+)/.exec(command)?.[1];
  const paths = command.match(/\btests\/[\w/.-]*/g);
  if (file) assert.match(text(file), words);
  if (script) assert.ok(Object.hasOwn(scripts, script), line);
  for (const path of paths ?? []) assert.ok(existsSync(fromRoot(path)), line);
  return Boolean(file || script || paths);
}

function runCommands({ run }, samples, given) {
  const lines = samples.flatMap(({ language, code }) =>
    language === "sql"
      ? [`psql "$DATABASE_URL" -v ON_ERROR_STOP=1 <<'SQL'\n${code}SQL`]
      : code.split("\n").filter((line) => !isHeldToScript(line)),
  );
  const script = [given.shell, ...lines, given.finally].join("\n").replace(/^cargo run -- /gm, "dimgate ");
  run("bash", "-e", "-o", "pipefail", "-c", script);
}

/** The lines after `$ ` are run, and must print the others. `…` stands for anything. */
function runTranscript({ run }, code) {
  const commands = Array.from(code.matchAll(/^\$ (.*)/gm), (match) => match[1]);
  const printed = run("bash", "-c", `exec 2>&1\n${commands.join("\n")}\ntrue`);
  let at = 0;
  for (const part of code.split(/^\$ .*\n|…/m)) {
    at = printed.indexOf(part, at);
    assert.notEqual(at, -1, `${part}\nis not in\n${printed}`);
    at += part.length;
  }
}

/** A fragment gets an agent to stand beside. */
function checkPolicy({ write, run }, code) {
  const agent = "agent: { agent_id: a, contract: { allowed_policy_types: [t] } }\n";
  write("sample.yaml", /^agents?:/m.test(code) ? code : agent + code);
  run("dimgate", "check", "sample.yaml");
}

/** A block without a language shows usage. Each option in it must be in the command's help. */
function checkSynopsis({ run }, code) {
  for (const line of code.trim().split("\n")) {
    const words = /^dimgate((?: +[a-z][a-z|-]*)+)/.exec(line)?.[1].trim().split(/ +/);
    assert.ok(words, `this is no synopsis, so its block needs a language: ${line}`);
    for (const last of words.pop().split("|")) {
      const options = run("dimgate", ...words, last, "--help").match(/--[a-z-]+/g);
      for (const option of line.match(/--[a-z-]+/g) ?? [])
        assert.ok(options.includes(option), `${line}: ${option}`);
    }
  }
}

for (const page of PAGES) {
  const [samples, given] = [samplesOf(page), GIVEN[page] ?? {}];
  if (samples.length === 0) continue;

  test(`the samples of ${page}`, { skip: given.postgres && withoutPostgres }, async (t) => {
    const place = await project(t, given);
    const javascript = codeOf(page, "js").join("\n");
    if (javascript) runJavaScript(place, javascript, given);
    const commands = samples.filter(({ language }) => language === "sh" || language === "sql");
    runCommands(place, commands, given);

    for (const { language, code } of samples) {
      if (language === "yaml") checkPolicy(place, code);
      else if (language === "console") runTranscript(place, code);
      else if (language === "") checkSynopsis(place, code);
      else if (language === "rust") assert.ok(text("host/src/lib.rs").includes(`/${page}")]`), "no doctest");
      else if (language === "json")
        assert.ok(Object.values(given.files ?? {}).includes(code), "no command reads it");
      else assert.ok(["js", "sh", "sql"].includes(language), `nothing runs a sample in ${language}`);
    }
  });
}
