// What the SOA tests share. It imports no package, so that both lines of LangGraph can use it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fromRoot, tempFolder } from "../../js/test/support.mjs";

export const SESSION = "ses_adapterdemo0000001";
export const SESSION_BEARER = "adapter-demo-session-bearer";
export const BACK_END_BEARER = "adapter-demo-back-end";

export const entry = (name, risk_class, default_control) => ({ name, risk_class, default_control });

export const baseCard = (activeMode = "DangerFullAccess") => ({
  soaHarnessVersion: "1.0",
  name: "tester",
  version: "2.1.0",
  url: "https://agent.example",
  protocolVersion: "a2a-0.3",
  agentType: "general-purpose",
  permissions: { activeMode, handler: "Interactive" },
  security: { oauthScopes: [], trustAnchors: [] },
});

/** A GET, or with a body a POST. */
export async function ask(url, { bearer, body, headers } = {}) {
  const response = await fetch(url, {
    method: body === undefined ? "GET" : "POST",
    headers: { ...(bearer && { authorization: `Bearer ${bearer}` }), ...headers },
    body: typeof body === "object" ? JSON.stringify(body) : body,
  });
  const text = await response.text();
  const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
  return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
}

export const recordsOf = async (url) =>
  (await ask(`${url}/audit/records?limit=1000`, { bearer: BACK_END_BEARER })).body.records;

/** A server on loopback, which can be stopped and started again on its port. */
export async function serve(t, handle) {
  const server = createServer(async (request, response) => {
    let body = "";
    for await (const chunk of request) body += chunk;
    await handle({ url: request.url, headers: request.headers, body }, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  t.after(stop);
  return {
    url: `http://127.0.0.1:${port}`,
    stop,
    start: () => once(server.listen(port, "127.0.0.1"), "listening"),
  };
}

/** Starts the binary through a link, as npm installs it. It resolves at the last banner line, or at its exit. */
export async function startBinary(t, env = {}) {
  const { bin } = JSON.parse(readFileSync(fromRoot("package.json"), "utf8"));
  const link = join(tempFolder(t), "demo");
  symlinkSync(fromRoot(bin["soa-langgraph-adapter-demo"]), link);
  const child = spawn(process.execPath, [link], { env: { PORT: "0", ...env } });
  t.after(() => child.kill());
  const demo = { child, stderr: "", exited: once(child, "close").then(([code]) => code) };
  child.stderr.on("data", (chunk) => {
    demo.stderr += chunk;
  });
  for await (const line of createInterface(child.stdout)) {
    demo.url ??= /^\[adapter-demo\] adapter listening at (.*)/.exec(line)?.[1];
    demo.backEnd = /^\[soa-adapter-demo\] backend_url=(.*)/.exec(line)?.[1];
    if (demo.backEnd) break;
  }
  child.stdout.resume();
  return demo;
}
