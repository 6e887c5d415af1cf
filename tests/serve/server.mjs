// Starts `dimgate serve`, and talks to it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { program } from "../programs.mjs";

/** The developer's own settings must not reach the server. */
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(DIMGATE|SHIELD|OLLAMA)_/.test(name)),
);

/**
 * Serves on a free loopback port until the test ends, from a new SQLite store unless `store` names another.
 * `policy` is an object for `--policy`. `key(tenant, ...scopes)` also takes options, such as `--name=dana`.
 */
export async function startServer(t, { args = [], env, store, policy, binary = program("dimgate") } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "dimgate-serve-"));
  store ??= join(folder, "journal.db");
  const options = { env: { ...inherited, ...env }, stdio: "pipe", encoding: "utf8" };
  const command = (...words) => execFileSync(binary, [...words, "--store", store], options).trim();
  const fileOf = (document) => {
    const file = join(folder, `${crypto.randomUUID()}.json`);
    writeFileSync(file, JSON.stringify(document));
    return file;
  };

  const own = policy ? ["--policy", fileOf(policy)] : [];
  const child = spawn(binary, ["serve", "--json", "--port=0", "--store", store, ...own, ...args], options);
  const exited = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  t.after(async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true });
  });
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited.then(() => [])]);
  if (!line) throw new Error(`the server did not start:\n${log}`);
  const { url } = JSON.parse(line);

  return {
    url,
    store,
    child,
    exited,
    command,
    fileOf,
    log: () => log,
    key: (tenant, ...scopes) =>
      command(
        "keys",
        "create",
        `--tenant=${tenant}`,
        ...scopes.map((scope) => scope.replace(/^(?!--)/, "--scope=")),
      ),
    push: (document, ...words) => command("registry", "push", fileOf(document), "--allow-widening", ...words),
    /** Gives `send(method, path, body, headers)`. A body that is text is sent as it is. */
    as: (key) => async (method, path, body, headers) => {
      const response = await fetch(url + path, {
        method,
        headers: { ...(key && { "X-API-Key": key }), ...headers },
        body: typeof body === "object" ? JSON.stringify(body) : body,
      });
      const isJson = response.headers.get("content-type") === "application/json";
      return { status: response.status, body: await (isJson ? response.json() : response.text()) };
    },
  };
}
