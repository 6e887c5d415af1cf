// The manual names every code, and its links lead somewhere.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { CODES } from "../../dist/protocol.js";
import { fromRoot } from "../../js/test/support.mjs";
import { PAGES, text } from "./manual.mjs";

test("every code is in the manual", () => {
  const manual = text("docs/policy.md");
  assert.deepEqual(
    CODES.filter((code) => !manual.includes(`\`${code}\``)),
    [],
  );
});

test("links lead to files and headings that exist", () => {
  const anchor = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  for (const page of PAGES) {
    for (const [link, file, heading] of text(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(fromRoot(target)), `${page}: ${link}`);
      if (!heading) continue;
      const headings = Array.from(text(target).matchAll(/^#+ (.*)$/gm), (match) => anchor(match[1]));
      assert.ok(headings.includes(heading), `${page}: ${link}`);
    }
  }
});
