// The kernel's side of a `Job`. Nothing that the page itself runs loads the module.

import { checkExport, moduleSha256 } from "dimgate";
import { textOf } from "../text.js";
import { compare } from "./compare.js";
import { compiler, explain } from "./compile.js";
import { evaluate } from "./evaluate.js";

/** A browser's strings end at about twice this. */
const EXPORT_MIB = 256;
const compile = compiler();

async function audit(input: { file: File; policy: string }) {
  const { policy } = await compile(input.policy);
  return { ...(await checkExport(await textOf(input.file, EXPORT_MIB), { policy })), digest: policy?.digest };
}

const tasks = { evaluate, compare, audit, identify: (_: null) => moduleSha256() };
export type Tasks = typeof tasks;

self.onmessage = async ({ data: { task, input } }: MessageEvent<{ task: keyof Tasks; input: never }>) => {
  try {
    self.postMessage({ value: await tasks[task](input) });
  } catch (error) {
    self.postMessage({ error: explain(error) });
  }
};
