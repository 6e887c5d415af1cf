// Caps the memory and the processor time of the process that imports it, and of each that it starts. It needs Linux.
// They are generous guards. Address space is left free, since Wasm engines reserve far more than they use.

import { execFileSync } from "node:child_process";
import { program } from "../programs.mjs";

// The compiler needs more.
program("dimgate");
execFileSync("prlimit", [`--pid=${process.pid}`, `--data=${2 ** 31}`, "--cpu=60", "--core=0"]);
