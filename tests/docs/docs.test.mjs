// The manual's samples run, and its links lead somewhere.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { runScenarios } from "../../dist/index.js";
import { CODES } from "../../dist/protocol.js";
import { fromRoot, tempFolder } from "../../js/test/support.mjs";

const text = (page) => readFileSync(fromRoot(page), "utf8");
const samples = (page, language) =>
  Array.from(
    text(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms")),
    (match) => match[1],
  );

function project(t) {
  const cwd = tempFolder(t);
  writeFileSync(join(cwd, "dimgate.yaml"), samples("docs/policy.md", "yaml")[0]);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(fromRoot(""), join(cwd, "node_modules/dimgate"), "junction");
  symlinkSync(fromRoot("node_modules/@langchain"), join(cwd, "node_modules/@langchain"), "junction");
  return cwd;
}

test("the manual's policy passes its scenario", async (t) => {
  const runs = await runScenarios(join(project(t), "dimgate.yaml"));
  assert.deepEqual(
    runs.map((run) => run.passed),
    [true],
  );
});

for (const page of ["docs/javascript.md", "docs/shield.md"])
  test(`the samples in ${page} print what their comments say`, (t) => {
    const program = samples(page, "js").join("\n");
    const promised = Array.from(program.matchAll(/^console\.log\(.* \/\/ (.*)$/gm), (match) => match[1]);
    const options = { cwd: project(t), input: program, encoding: "utf8", stdio: "pipe" };
    const printed = execFileSync(process.execPath, ["--input-type=module"], options);
    assert.deepEqual(printed.trim().split("\n"), promised);
  });

test("every code is in the manual", () => {
  const manual = text("docs/policy.md");
  assert.deepEqual(
    CODES.filter((code) => !manual.includes(`\`${code}\``)),
    [],
  );
});

test("links lead to files and headings that exist", () => {
  const docs = readdirSync(fromRoot("docs")).filter((name) => name.endsWith(".md"));
  const anchor = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  for (const page of ["README.md", ...docs.map((name) => `docs/${name}`)]) {
    for (const [link, file, heading] of text(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(fromRoot(target)), `${page}: ${link}`);
      if (!heading) continue;
      const headings = Array.from(text(target).matchAll(/^#+ (.*)$/gm), (match) => anchor(match[1]));
      assert.ok(headings.includes(heading), `${page}: ${link}`);
    }
  }
});
