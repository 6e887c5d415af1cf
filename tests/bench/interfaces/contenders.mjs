// Each interface that users call. A contender takes one shape's work and gives microseconds for a call, by name.
import { spawn } from "node:child_process";
import { on } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parse } from "@marcbachmann/cel-js";
import Ajv from "ajv";
import { createGate, loadPolicy } from "../../../dist/index.js";
import { fromRoot } from "../../../js/test/support.mjs";
import { call, lib, ScriptedModel } from "../../langgraph/kit.mjs";
import { launch } from "../../report/kit.mjs";
import { startServer } from "../../serve/server.mjs";
import { CHECK, codeOf } from "../../serve/shop.mjs";
import { run } from "../project.mjs";
import { inTurn, time } from "./time.mjs";

const COMMAND = fromRoot("target/release/dimgate");
const isAccepted = ({ verdict }) => verdict === "ACCEPT";
let count = 0;

function glued({ schema, rules, facts, calls }) {
  const [fits, tests] = [new Ajv().compile(schema), rules.map((rule) => parse(rule))];
  const holds = (scope) => fits(scope.args) && tests.every((test) => test(scope));
  return time(calls, (all) => all.every((args) => holds({ args, ...facts })));
}

async function node(work) {
  const policy = await loadPolicy(work.file);
  const gate = await createGate({ policy, store: "memory" });
  const flow = gate.flow({ agent: "a" });
  const check = (args) => isAccepted(policy.check({ agent: "a", tool: "t", args }));
  const dispatch = (args) => flow.run({ tool: "t", args, callId: `${count++}` }, () => "ok").then(isAccepted);
  const times = {
    "`ajv` and `cel-js`, glued by hand": await glued(work),
    "`policy.check` in Node": await time(work.calls, (all) => all.every(check)),
    "`flow.run` in Node": await time(work.calls, inTurn(dispatch)),
  };
  await gate.close();
  return times;
}

function rust({ file, calls, folder }) {
  const lines = join(folder, "calls.jsonl");
  writeFileSync(lines, calls.join("\n"));
  const times = JSON.parse(run(fromRoot("tests/bench/rust/target/release/shape"), file, lines));
  return { "`Policy::check` in Rust": times.check, "`Flow::run` in Rust": times.run };
}

/** As a co-process that is sent many lines at once. */
async function command({ file, calls }) {
  const child = spawn(COMMAND, ["decide", file], { stdio: ["pipe", "pipe", "inherit"] });
  const answers = on(createInterface(child.stdout), "line");
  const input = calls.map((args) => `{"agent":"a","tool":"t","args":${args}}\n`).join("");
  const answered = inTurn(async () => (await answers.next()).value[0].includes('"ACCEPT"'));
  const pass = (all) => {
    child.stdin.write(input);
    return answered(all);
  };
  return { "`dimgate decide`": await time(calls, pass).finally(() => child.kill()) };
}

async function http({ file, calls }) {
  const ends = [];
  const server = await startServer(
    { after: (end) => ends.push(end) },
    { binary: COMMAND, args: ["--policy", file] },
  );
  const send = server.as(server.key("acme", "agent"));
  const check = async (tool_params) =>
    codeOf(await send("POST", CHECK, { agent_key: "a", tool_name: "t", tool_params })) === "OK";
  return { "the HTTP check, by `fetch`": await time(calls, inTurn(check)).finally(ends[0]) };
}

async function langgraph({ file, schema, calls: all }) {
  const options = { gate: await lib.dimgate.createGate({ policy: file, store: "memory" }), agent: "a" };
  const [tools, calls] = [[lib.tool(() => "ok", { name: "t", description: "", schema })], all.slice(0, 20)];
  const thread = () => ({ configurable: { thread_id: `${count++}` } });
  const hasRun = ({ messages }) => messages.some(({ content }) => content === "ok");
  const throughNode = (node) => (args) =>
    node
      .invoke({ messages: [new lib.AIMessage({ content: "", tool_calls: [call("t", args)] })] }, thread())
      .then(hasRun);
  const throughAgent = (...middleware) => {
    const script = [];
    const agent = lib.langchain.createAgent({ model: new ScriptedModel(script), tools, middleware });
    return (args) => {
      script[0] = [call("t", args)];
      return agent.invoke({ messages: [new lib.HumanMessage("go")] }, thread()).then(hasRun);
    };
  };
  const times = {
    "a plain `ToolNode`": await time(calls, inTurn(throughNode(new lib.ToolNode(tools)))),
    "`gatedToolNode`": await time(calls, inTurn(throughNode(lib.gatedToolNode(tools, options)))),
    "a run of `createAgent` with one call": await time(calls, inTurn(throughAgent())),
    "the same with `gateMiddleware`": await time(calls, inTurn(throughAgent(lib.gateMiddleware(options)))),
  };
  await options.gate.close();
  return times;
}

const IMPORTS = { "#glue": "/dist/module/dimgate.js", "#platform": "/dist/platform/browser.js" };

async function browser({ file, calls }) {
  const chromium = await launch();
  const page = await chromium.newPage();
  // Only an isolated page has a fine clock.
  const headers = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
  };
  const body = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
  await page.route("**", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ headers, body, contentType: "text/html" });
    return route.fulfill({ path: pathname === "/policy" ? file : fromRoot(pathname.slice(1)) });
  });
  await page.goto("http://localhost/");
  const timing = page.evaluate(async (calls) => {
    const { time } = await import("/tests/bench/interfaces/time.mjs");
    const policy = await (await import("/dist/index.js")).loadPolicy("/policy");
    return time(calls, (all) =>
      all.every((args) => policy.check({ agent: "a", tool: "t", args }).code === "OK"),
    );
  }, calls);
  return { "`policy.check` in Chromium": await timing.finally(() => chromium.close()) };
}

export const CONTENDERS = { node, rust, browser, command, http, langgraph };
