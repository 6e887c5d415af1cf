// Makes `dist/playground/`, which any static host can serve, and the command that serves it on loopback.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { loadPolicy } from "dimgate";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const [SOURCE, SITE] = ["js/playground", "dist/playground"];
const read = (path) => readFileSync(path, "utf8");

/** Each file under `scenarios/` that is a policy by itself. Those with a folder of their own come first. */
async function examples() {
  const found = [];
  for (const path of readdirSync("scenarios", { recursive: true }).sort()) {
    if (!path.endsWith(".yaml")) continue;
    const name = path.replaceAll("\\", "/").replace(/(\/config)?\.yaml$/, "");
    try {
      await loadPolicy(`scenarios/${path}`);
      found.push({ name, policy: read(`scenarios/${path}`) });
    } catch (error) {
      if (path.endsWith("config.yaml")) throw error;
    }
  }
  return found.sort((one, other) => one.name.includes("/") - other.name.includes("/"));
}

/** Most packages keep their licence in a file, where a bundler does not see it. */
function licences(inputs) {
  const folders = new Set(inputs.flatMap((path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(read(`${folder}/package.json`));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? read(`${folder}/${file}`) : ""}`;
  });
}

rmSync(SITE, { recursive: true, force: true });
const { metafile } = await build({
  // The package looks for `../module/dimgate.wasm`, so the worker stands one folder down.
  entryPoints: ["main.tsx", "style.css", "kernel/worker.ts", "index.html", "icon.svg"].map(
    (name) => `${SOURCE}/${name}`,
  ),
  outdir: SITE,
  loader: { ".html": "copy", ".svg": "copy" },
  define: { EXAMPLES: JSON.stringify(await examples()) },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  metafile: true,
});
cpSync("dist/module/dimgate.wasm", `${SITE}/module/dimgate.wasm`);
writeFileSync(
  `${SITE}/licences.txt`,
  [read("LICENSE"), ...licences(Object.keys(metafile.inputs))].join(`\n${"-".repeat(80)}\n\n`),
);

await build({ entryPoints: [`${SOURCE}/serve.ts`], outfile: "dist/playground.js", format: "esm" });
