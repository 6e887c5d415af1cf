// The same client, with a gate of its own and against a server.

import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { createGate } from "../../dist/index.js";
import { ShieldClient } from "../../dist/shield/index.js";
import { tempFolder } from "../../js/test/support.mjs";
import { ChatOllama } from "../langgraph/v1/packages.mjs";
import { standIn } from "../ollama/stand-in.mjs";

/** `gate` is on the same store, for an operator's part. `judge` answers as a stand-in for Ollama does. */
export const transports = {
  async embedded(t, judge) {
    const { baseUrl, requests } = await standIn(t, judge);
    const model = new ChatOllama({ baseUrl, model: "judge", maxRetries: 0 });
    const gate = await createGate({
      store: join(tempFolder(t), "journal.db"),
      judge: model,
      judgeTimeout: 1500,
    });
    t.after(() => gate.close());
    return { gate, requests, client: (agent = "sre") => new ShieldClient({ gate, agent }) };
  },

  async http(t, judge) {
    const { startServer } = await import("../serve/server.mjs");
    const { baseUrl, requests } = await standIn(t, judge);
    const args = ["--judge-model", "judge", "--judge-timeout", "1500"];
    const { url, store, key } = await startServer(t, { args, env: { OLLAMA_BASE_URL: baseUrl } });
    const [gate, apiKey] = [await createGate({ store }), key("acme", "admin")];
    t.after(() => gate.close());
    const client = (agent = "sre") =>
      ShieldClient.fromEnv({ LLM_SHIELD_URL: url, TENANT_API_KEY: apiKey, AGENT_ID: agent });
    return { gate, requests, client, url, apiKey, tenant: "acme" };
  },
};

/** Declares a tool for each entry of `declared`, which notes its runs in `ran`. */
export function declare(shield, declared, ran = []) {
  const schema = z.object({
    host: z.string().transform((host) => `${host}.lan`),
    say: z.string().default("done"),
  });
  for (const [name, options] of Object.entries(declared)) {
    const run = ({ host, say }) => {
      ran.push(`${name} ${host}`);
      if (say.startsWith("throw")) throw new Error(say);
      return say;
    };
    shield.tool(tool(run, { name, description: name, schema }), options);
  }
  return shield;
}

export const judged = (violates_policy, confidence, more) =>
  JSON.stringify({ reasoning: "So it is.", violates_policy, confidence, ...more });

/** Keeps warnings off the test's output, and gives their text. */
export function warnings(t) {
  const warn = t.mock.method(console, "warn", () => {});
  return () => warn.mock.calls.map((call) => call.arguments[0]).join("\n");
}
