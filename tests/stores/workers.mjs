// Processes of either host that open a store and do as they are asked.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { program } from "../programs.mjs";

const COMMANDS = {
  node: [process.execPath, fileURLToPath(new URL("node/worker.mjs", import.meta.url))],
  rust: [program("store_worker")],
};

export const HOSTS = Object.keys(COMMANDS);

export class Worker {
  #process;
  #lines;

  /** `shell` runs first, to set limits. The `PG…` variables of whoever runs the tests are kept out. */
  constructor(host, { shell = ":", env } = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("PG"));
    this.#process = spawn("sh", ["-c", `${shell}; exec "$@"`, "sh", ...COMMANDS[host]], {
      env: { ...Object.fromEntries(inherited), ...env },
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.#process.stdin.on("error", () => {});
    this.#lines = createInterface(this.#process.stdout)[Symbol.asyncIterator]();
    this.exited = new Promise((resolve) => this.#process.on("exit", resolve));
  }

  /** A worker that ends with the test `t`. */
  static in(t, host, options) {
    const worker = new Worker(host, options);
    t.after(() => worker.kill());
    return worker;
  }

  /** A failure is `{ error, message }`. */
  async ask(request) {
    this.#process.stdin.write(`${JSON.stringify(request)}\n`);
    const { value, done } = await this.#lines.next();
    if (done) throw new Error("the worker has ended");
    return JSON.parse(value);
  }

  async must(request) {
    const answer = await this.ask(request);
    if (answer?.error) throw new Error(`${answer.error}: ${answer.message}`);
    return answer;
  }

  async open(location, options) {
    await this.must({ open: { location, ...options } });
    return this;
  }

  step(step) {
    return this.ask({ step });
  }

  /** Each call is `{ dfid, callId, tool, args }`. */
  async run(effects, ...lanes) {
    return (await this.must({ run: { lanes, effects } })).flat();
  }

  /** Gives its exit status, once it has ended by itself. */
  finish() {
    this.#process.stdin.end();
    return this.exited;
  }

  kill() {
    this.#process.kill("SIGKILL");
    return this.exited;
  }
}
