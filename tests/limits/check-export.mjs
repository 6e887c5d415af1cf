// Verifies and replays an export: `node check-export.mjs EXPORT POLICY`. Exits 1 if it has a fault.

import { readFileSync } from "node:fs";
import { checkExport } from "../../dist/index.js";

const [file, policy] = process.argv.slice(2);
const { verified, replayed } = await checkExport(readFileSync(file, "utf8"), { policy });
process.exitCode = verified.ok && replayed.agreed > 0 ? 0 : 1;
