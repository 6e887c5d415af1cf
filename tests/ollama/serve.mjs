// Starts a real Ollama on loopback, with one set of ChatML weights imported under several templates.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

// Ollama takes a model to support tools if its template mentions them, and learns the form of a call there.
const OFFER = `{{ range .Tools }}
Tool: {{ json .Function }}{{ end }}{{ if .Tools }}
Call a tool by answering <tool_call>{"name": "…", "arguments": {…}}</tool_call>{{ end }}`;
const CALLS = `{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}{{ end }}`;

// A model this small answers in the right form only after a worked example.
const PROPOSAL = '{"action": "STOP", "resource_id": "vm-test-7", "reason": "It is idle.", "confidence": 0.9}';
const example = (answer) => `<|im_start|>user
These resources are idle:
{"instances":[{"id":"vm-test-7","idle_hours":30}]}
Propose what to do.<|im_end|>
<|im_start|>assistant
${answer}<|im_end|>
`;

const modelfile = (weights, shown, offer = "", calls = "") => `FROM ${resolve(weights)}
TEMPLATE """<|im_start|>system
{{ .System }}${offer}<|im_end|>
${shown}{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ if eq .Role "assistant" }}assistant{{ else }}user{{ end }}
{{ .Content }}${calls}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
PARAMETER stop "<|im_end|>"
PARAMETER num_thread 1
PARAMETER num_predict 256`;

export const MODELS = { tools: "small:tools", text: "small:text", judge: "small:judge" };

/** Gives the server's URL and a scratch folder. Both end with the process. */
export async function serve(ollama, weights) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const host = `127.0.0.1:${probe.address().port}`;
  probe.close();
  const folder = mkdtempSync(join(tmpdir(), "dimgate-ollama-"));
  const env = {
    ...process.env,
    HOME: folder,
    OLLAMA_HOST: host,
    OLLAMA_MODELS: folder,
    OLLAMA_NO_CLOUD: "1",
  };
  const server = spawn(ollama, ["serve"], { env, stdio: "ignore" });
  server.unref();
  process.once("exit", () => server.kill() && rmSync(folder, { recursive: true, force: true }));
  for (let tries = 0; tries < 100 && !(await fetch(`http://${host}`).catch(() => false)); tries++)
    await sleep(200);
  for (const [name, text] of [
    [
      MODELS.tools,
      modelfile(
        weights,
        example(`<tool_call>{"name": "Submit_Policy_Proposal", "arguments": ${PROPOSAL}}</tool_call>`),
        OFFER,
        CALLS,
      ),
    ],
    [MODELS.judge, modelfile(weights, "")],
    [MODELS.text, modelfile(weights, example(PROPOSAL))],
  ]) {
    writeFileSync(join(folder, "Modelfile"), text);
    execFileSync(ollama, ["create", name, "-f", join(folder, "Modelfile")], { env, stdio: "pipe" });
  }
  return { baseUrl: `http://${host}`, folder };
}
