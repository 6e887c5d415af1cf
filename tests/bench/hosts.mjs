// For each host: how to build it, its peers, and how to measure it.
// A peer's `target` is the least that its time may be, as a multiple of dimgate's.
import { measure } from "./node/measure.mjs";
import { build, read, run } from "./project.mjs";
import { commandStartUp, moduleSize, packageStartUp } from "./startup.mjs";

const CRATE = ["--release", "--manifest-path", "tests/bench/rust/Cargo.toml"];

const node = {
  title: () => `\`policy.check\` in Node ${process.versions.node}`,
  build() {
    build("npm", "install", "--no-save");
    build("npm", "run", "build");
    build("npm", "install", "--no-save", "--prefix", "tests");
  },
  peers: {
    cedar: { packages: ["@cedar-policy/cedar-wasm"], target: 30 },
    casbin: { packages: ["casbin"], target: 2 },
    cel: { packages: ["ajv", "@marcbachmann/cel-js"], target: 1 / 1.5 },
  },
  version: (name) => JSON.parse(read(`tests/node_modules/${name}/package.json`)).version,
  measure: (file, requests) => measure(["dimgate", ...Object.keys(node.peers)], file, requests),
  startUp: () => [packageStartUp(), ...moduleSize()],
};

const rust = {
  title: () => `\`Policy::check\` through wasmtime, Rust ${run("rustc", "--version").split(" ")[1]}`,
  build() {
    build("cargo", "build", "--release");
    build("cargo", "build", ...CRATE);
  },
  peers: {
    "cedar-policy": { packages: ["cedar-policy"], target: 3 },
    regorus: { packages: ["regorus"], target: 3 },
  },
  version: (name) => String(read("tests/bench/rust/Cargo.lock")).match(`"${name}"\\s+version = "(.+)"`)[1],
  measure: (file) => JSON.parse(run("cargo", "run", "--quiet", ...CRATE, "--", file)),
  startUp: () => [commandStartUp()],
};

export const HOSTS = { node, rust };
