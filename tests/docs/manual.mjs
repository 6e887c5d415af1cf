// The manual's pages and their samples.
import { readdirSync, readFileSync } from "node:fs";
import { fromRoot } from "../../js/test/support.mjs";

const docs = readdirSync(fromRoot("docs")).filter((name) => name.endsWith(".md"));
export const PAGES = ["README.md", ...docs.map((name) => `docs/${name}`)];

export const text = (file) => readFileSync(fromRoot(file), "utf8");

/** Every fenced block, also one that is indented in a list. */
export const samplesOf = (page) =>
  Array.from(
    text(page).matchAll(/^( *)(`{3,}|~{3,})(.*?)\n(.*?)^\1\2/gms),
    ([, indent, , language, code]) => ({
      language,
      code: code.replaceAll(new RegExp(`^${indent}`, "gm"), ""),
    }),
  );

export const codeOf = (page, language) =>
  samplesOf(page).flatMap((sample) => (sample.language === language ? [sample.code] : []));
