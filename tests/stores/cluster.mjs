// A real PostgreSQL server of the tests' own, on a private socket.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  chownSync,
  closeSync,
  existsSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const STOP_SIGNALS = { fast: "SIGINT", immediate: "SIGQUIT" };

function findPrograms() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  return [
    ...(process.env.PATH ?? "").split(delimiter),
    spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim(),
    ...versions.map((version) => join(DEBIAN, version, "bin")),
  ]
    .filter((folder) => folder && existsSync(join(folder, "postgres")))
    .map((folder) => dirname(realpathSync(join(folder, "postgres"))))
    .find((folder) => existsSync(join(folder, "initdb")));
}

const programs = findPrograms();

/** The `skip` option of a test that needs the server. In CI such a test runs, and fails. */
export const withoutPostgres = !programs && !process.env.CI && "PostgreSQL is not installed";

/** The server refuses to run as root. */
function owner() {
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
}

export class Cluster {
  folder = mkdtempSync(join(tmpdir(), "dimgate-pg-"));
  #owner = owner();
  #settings;
  #server;
  #schemas = 0;

  /** `files` go into the data folder. */
  static async start(settings = {}, files = {}) {
    if (!programs) throw new Error("PostgreSQL is not installed");
    const cluster = new Cluster(settings, files);
    await cluster.resume();
    return cluster;
  }

  constructor(settings, files) {
    // A store has to ask for durable commits itself.
    this.#settings = { port: 5432, listen_addresses: "", synchronous_commit: "off", ...settings };
    process.once("exit", () => {
      this.#server?.kill(STOP_SIGNALS.immediate);
      rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    });
    this.#hand(this.folder);
    const flags = ["--username=dimgate", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"];
    execFileSync(join(programs, "initdb"), [...flags, "data"], { ...this.#owner, cwd: this.folder });
    for (const [name, text] of Object.entries(files)) {
      writeFileSync(join(this.folder, "data", name), text, { mode: 0o600 });
      this.#hand(join(this.folder, "data", name));
    }
  }

  get socket() {
    return join(this.folder, `.s.PGSQL.${this.#settings.port}`);
  }

  get url() {
    return `postgres://dimgate@${encodeURIComponent(this.folder)}:${this.#settings.port}/postgres`;
  }

  /** The URL of an empty schema, whose sessions have these settings. */
  async location(settings = {}) {
    const schema = `store_${++this.#schemas}`;
    await query(this.url, `CREATE SCHEMA ${schema}`);
    const options = Object.entries({ search_path: schema, ...settings }).map((pair) => `-c${pair.join("=")}`);
    return `${this.url}?options=${encodeURIComponent(options.join(" "))}`;
  }

  async resume() {
    const settings = Object.entries({ ...this.#settings, unix_socket_directories: this.folder });
    const log = join(this.folder, "log");
    const flags = ["-D", "data", ...settings.map((pair) => `--${pair.join("=")}`)];
    const output = openSync(log, "w");
    const stdio = ["ignore", output, output];
    this.#server = spawn(join(programs, "postgres"), flags, { ...this.#owner, cwd: this.folder, stdio });
    closeSync(output);
    while (!(await query(this.url, "SELECT").catch(() => false))) {
      if (this.#server.exitCode !== null) throw new Error(`the server has stopped:\n${readFileSync(log)}`);
      await sleep(20);
    }
  }

  /** `immediate` is a crash: what has not reached the log is lost. */
  async stop(mode = "immediate") {
    if (this.#server.kill(STOP_SIGNALS[mode])) await once(this.#server, "exit");
  }

  #hand(path) {
    if (this.#owner.uid) chownSync(path, this.#owner.uid, this.#owner.gid);
  }
}

export async function connect(url) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client;
}

export async function query(url, sql) {
  const client = await connect(url);
  try {
    return (await client.query(sql)).rows ?? [];
  } finally {
    await client.end();
  }
}
