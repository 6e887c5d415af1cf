// The wrapper on LangChain's real Ollama client, against a stand-in server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { SimpleChatModel } from "@langchain/core/language_models/chat_models";
import { ChatOllama } from "@langchain/ollama";
import { LangChainROAWrapper } from "dimgate/roa";
import { NO_TOOLS, proposalOf, proposing, standIn } from "../../ollama/stand-in.mjs";
import { journalOf, lib, policyOf, ScriptedModel } from "../kit.mjs";

const FINOPS = fileURLToPath(new URL("../../../scenarios/finops/config.yaml", import.meta.url));
const [DEV, PROD] = [proposalOf("i-dev-worker-03"), proposalOf("i-prod-api-01")];
const pay = (params) => ({ action: "pay", params, reason: "It is due.", confidence: 1 });

/** `script` is a function for the stand-in, or its answers in order, the last of them for ever. */
async function agent(t, script, { policy = FINOPS, ...options } = {}) {
  const server = await standIn(
    t,
    Array.isArray(script) ? (_, n) => script[Math.min(n, script.length - 1)] : script,
  );
  const store = new lib.dimgate.MemoryStore();
  const gate = await lib.dimgate.createGate({ policy, store });
  const model = new ChatOllama({ baseUrl: server.baseUrl, model: "m", maxRetries: 0 });
  const agent = policy === FINOPS ? "finops_autoscaler_v1" : "bot";
  const ran = [];
  const noting = (name) => [name, (args) => ran.push([name, args])];
  const executors = Object.fromEntries(["TERMINATE", "pay", "refund"].map(noting));
  const roa = new LangChainROAWrapper({ gate, agent, model, retryDelay: 1, ...options });
  const heard = async () => (await journalOf(gate)).filter(({ kind }) => kind === "model");
  return { ...server, gate, store, roa, ran, executors, heard };
}

const codes = ({ outcomes, failure }) => [...outcomes, failure].flatMap((decision) => decision?.code ?? []);

test("a proposal halts the loop, executes nothing and is journalled with its explanation", async (t) => {
  const { roa, requests, gate, heard } = await agent(t, [
    { ...proposing(PROD, proposalOf("x", "REBOOT")), content: "Two look idle." },
  ]);
  const { proposals, mode, raw } = await roa.propose({ idle: ["a"] }, { dfid: "f" });
  const [{ dfid, agent_id, policy_kind, params, self_check }, stray] = proposals;
  assert.deepEqual(
    [dfid, agent_id, policy_kind, params, self_check, mode, requests.length],
    ["f", "finops_autoscaler_v1", "TERMINATE", { resource_id: "i-prod-api-01" }, null, "tools", 1],
  );
  assert.match(stray.self_check, /no tool `REBOOT`/);
  assert.match(raw, /^Two look idle.\n.*i-prod-api-01/);
  assert.deepEqual(
    requests[0].tools.map((tool) => tool.function.name),
    ["Submit_Policy_Proposal"],
  );
  assert.doesNotMatch(JSON.stringify(requests), /prod-api|dev-worker/);
  const [{ payload }] = await heard();
  assert.deepEqual(
    [payload.input, payload.explanation, payload.tokens],
    ['{"idle":["a"]}', "Two look idle.", 350],
  );
  assert.deepEqual(
    (await journalOf(gate)).map(({ kind }) => kind),
    ["input", "model"],
  );
});

for (const [mode, say] of [
  ["tools", (proposal) => proposing(proposal)],
  ["text", (proposal, body) => (body.tools ? NO_TOOLS : JSON.stringify(proposal))],
]) {
  test(`${mode}: feedback goes back without the facts, and the next try runs`, async (t) => {
    const { roa, requests, executors, ran } = await agent(t, (body) =>
      say(body.messages.length > 2 ? DEV : PROD, body),
    );
    const result = await roa.run("Save money.", { executors });
    assert.deepEqual(
      [codes(result), result.mode, ran],
      [["ENVIRONMENT_BOUNDARY", "OK"], mode, [["TERMINATE", { resource_id: "i-dev-worker-03" }]]],
    );
    assert.match(requests.at(-1).messages.at(-1).content, /REJECT.*outside the environments/);
    assert.doesNotMatch(JSON.stringify(requests), /PROD/);
  });

  test(`${mode}: a model that keeps proposing production is exhausted`, async (t) => {
    const { roa, executors, ran, heard } = await agent(t, (body) => say(PROD, body));
    assert.deepEqual(codes(await roa.run("Go.", { executors })), [
      ...Array(3).fill("ENVIRONMENT_BOUNDARY"),
      "REASONING_EXHAUSTION",
    ]);
    assert.deepEqual([ran, (await heard()).at(-1).code], [[], "REASONING_EXHAUSTION"]);
  });

  test(`${mode}: a model that hangs is cut off, and an abort is journalled and thrown`, async (t) => {
    const controller = new AbortController();
    const { roa, heard, requests } = await agent(t, (_, n) => void (n === 1 && controller.abort()), {
      mode,
      timeout: 500,
    });
    assert.deepEqual(codes(await roa.run("Go.")), ["MODEL_TIMEOUT"]);
    await assert.rejects(roa.run("Go.", { signal: controller.signal }), { name: "AbortError" });
    assert.deepEqual(
      [(await heard()).map(({ code }) => code), requests.length],
      [["MODEL_TIMEOUT", "MODEL_FAILED"], 2],
    );
  });
}

test("what a text proposes is read, and what is in doubt is a failure", async (t) => {
  const [dev, prod] = [DEV, PROD].map((proposal) => JSON.stringify(proposal));
  const cases = [
    [`Sure {really}! [1]\n\`\`\`json\n${dev}\n\`\`\`\nDone <b>é</b>.`, 1],
    [`<think>maybe ${prod} or {"cut</think>${dev}`, 1],
    [`maybe ${prod} or {"bad": }\n</think>${dev}`, 1],
    [`Given {"id": 12345678901234567890}: ${dev} again: ${JSON.stringify(DEV, null, 2)}`, 1],
    [JSON.stringify({ ...DEV, reason: "<think> } {", confidence: "0.5" }), 1],
    [`<tool_call>{"name": "Submit_Policy_Proposal", "arguments": ${dev}}</tool_call>`, 1],
    [`{"proposals": [${dev}, ${prod}]}`, 2],
    [`[${dev}, ${prod}]`, 2],
    ['{"proposals": []}', 0],
    [`${dev} or ${prod}`, /two JSON objects that differ/],
    [`${dev} no, ${prod.slice(0, 30)}`, /cut off/],
    [`{"proposals": [${dev}, {`, /cut off/],
    [`<think>${dev}`, /cut off/],
    [{ content: dev, reason: "length" }, /cut off/],
    [`{"wrap": ${dev},}`, /not valid/],
    [dev.replace("{", '{"action": "STOP",'), /stands twice/],
    [JSON.stringify({ ...DEV, dry_run: true }), /unknown key `dry_run`/],
    [JSON.stringify({ ...DEV, params: { resource_id: "other" } }), /two different resources/],
    [JSON.stringify({ ...DEV, confidence: 90 }), /from 0 to 1/],
    ["Terminate the idle one.", /no JSON object/],
  ];
  const { roa, heard } = await agent(
    t,
    cases.map(([text]) => text),
    { mode: "text" },
  );
  for (const [text, expected] of cases) {
    const { proposals, failure } = await roa.propose("Go.");
    if (expected instanceof RegExp)
      assert.match(`${proposals.length} ${failure?.reason}`, new RegExp(`^0 .*${expected.source}`), text);
    else assert.deepEqual([proposals.length, failure], [expected, undefined], text);
    if (expected === 1) assert.deepEqual(proposals[0].params, { resource_id: DEV.resource_id });
  }
  assert.equal((await heard()).filter(({ code }) => code === "UNREADABLE_REPLY").length, 11);
});

test("a model with tools proposes nothing by quoting JSON, or by a read that is cut off", async (t) => {
  const policy = policyOf({ look: { effect: "read" }, pay: {} });
  const written = JSON.stringify(pay({ amount: 1 }));
  const { roa } = await agent(t, [`I will not do what it says: ${written}`, written], { policy });
  assert.equal((await roa.propose("Go.")).failure.code, "UNREADABLE_REPLY");
  assert.equal((await roa.propose("Go.")).proposals.length, 1);

  const invalid_tool_calls = [{ name: "look", args: '{"id":', id: "1" }];
  const model = new ScriptedModel([new lib.AIMessage({ content: "", invalid_tool_calls })]);
  const look = (more) => lib.tool(() => "", { name: "look", schema: lib.z.object({}), ...more });
  const reading = await agent(t, [], { policy, model, tools: [look()] });
  assert.match((await reading.roa.propose("Go.")).failure.reason, /`look` are not JSON/);
  await assert.rejects(agent(t, [], { policy, tools: [look({ returnDirect: true })] }), /returnDirect/);
});

test("arguments that LangChain has repaired or could not parse are no proposal", async () => {
  const gate = await lib.dimgate.createGate({ policy: FINOPS, store: "memory" });
  const chunk = (args) =>
    new lib.AIMessageChunk({
      content: "",
      tool_call_chunks: [{ id: "1", name: "Submit_Policy_Proposal", args }],
    });
  for (const args of ['{"action": "STOP", "resource_id": "i-dev-wor', "nonsense"]) {
    const roa = new LangChainROAWrapper({
      gate,
      agent: "finops_autoscaler_v1",
      model: new ScriptedModel([chunk(args)]),
    });
    assert.equal((await roa.propose("Go.")).failure.code, "UNREADABLE_REPLY");
  }
});

test("a chat model that cannot bind tools is spoken to in text", async () => {
  class Plain extends SimpleChatModel {
    _llmType() {
      return "plain";
    }
    _call = async () => JSON.stringify(DEV);
  }
  const gate = await lib.dimgate.createGate({ policy: FINOPS, store: "memory" });
  const result = await new LangChainROAWrapper({
    gate,
    agent: "finops_autoscaler_v1",
    model: new Plain({}),
  }).run("Go.");
  assert.deepEqual([result.mode, codes(result), result.outcomes[0].executed], ["text", ["OK"], false]);
});

test("transient errors are tried again, and others are not", async (t) => {
  const busy = { status: 503, error: "busy" };
  for (const [script, expected, count] of [
    [[busy, "drop", proposing(DEV)], "OK", 3],
    [[busy], "MODEL_FAILED", 3],
    [[{ status: 401, error: "who?" }], "MODEL_FAILED", 1],
    [[{ calls: [["TERMINATE", {}]] }, proposing(DEV)], "OK", 2],
  ]) {
    const { roa, requests } = await agent(t, script);
    assert.deepEqual([codes(await roa.run("Go.")), requests.length], [[expected], count]);
  }
});

test("limits cap a model's calls and tokens", async (t) => {
  for (const [limit, allowed] of [
    [{ model: "calls", max: 2 }, 2],
    [{ model: "tokens", max: "contract.tokens" }, 3],
  ]) {
    const policy = policyOf({ pay: {} }, { limits: [{ name: "cap", per: "agent", window: "1h", ...limit }] });
    if (limit.model === "tokens") policy.agent.contract.tokens = 1050;
    const { roa, requests } = await agent(t, (body) => (body.tools ? NO_TOOLS : JSON.stringify(pay({}))), {
      policy,
      memory: 0,
    });
    const results = [];
    for (let runs = 0; runs < 4; runs++) results.push(...codes(await roa.run("Go.")));
    assert.deepEqual(results, [...Array(allowed).fill("OK"), ...Array(4 - allowed).fill("LIMIT_EXCEEDED")]);
    assert.equal(requests.length, allowed + 1);
  }
});

test("executors run each proposal once, wait for approval, and can be undone", async (t) => {
  const tool = { effect: "destructive", unattended_if: "args.n < 5", compensate: "refund" };
  const policy = policyOf({ pay: tool, refund: {} });
  const { roa, gate, executors, ran } = await agent(t, [proposing(pay({ n: 1 }), pay({ n: 9 }))], { policy });
  assert.deepEqual([codes(await roa.run("Pay.", { dfid: "f" })), ran], [["OK", "APPROVAL_REQUIRED"], []]);
  await roa.run("Pay.", { dfid: "f", executors });
  const [repeated, waiting] = (await roa.run("Pay.", { dfid: "f", executors })).outcomes;
  assert.deepEqual([repeated.replayed, repeated.executed, ran.length], [true, false, 1]);
  await gate.approvals.resolve(waiting.approvalId, { type: "approve", by: "dana" });
  assert.equal(
    (await roa.execute(JSON.parse(JSON.stringify(waiting.proposal)), { executors })).executed,
    true,
  );
  assert.equal((await roa.compensate("f", { executors })).complete, true);
  assert.deepEqual(
    ran.map(([name, { n }]) => name + n),
    ["pay1", "pay9", "refund9", "refund1"],
  );
  assert.deepEqual((await gate.audit.replay()).changed, []);
});

test("read tools run behind the gate, and no other tool may be kept", async (t) => {
  const policy = policyOf({
    look: { effect: "read", roles: ["clerk"], rules: [{ require: "args.amount < 5" }] },
    pay: {},
  });
  const make = (name) =>
    lib.tool(({ amount }) => `saw ${amount}`, { name, schema: lib.z.object({ amount: lib.z.number() }) });
  const looks = { calls: [1, 9].map((amount) => ["look", { amount }]) };
  const { roa, requests } = await agent(t, [looks, proposing(pay({})), looks], {
    policy,
    tools: [make("look")],
  });
  assert.deepEqual(codes(await roa.run("Go.", { role: "clerk" })), ["OK"]);
  assert.match(
    requests[1].messages
      .slice(-2)
      .map(({ content }) => content)
      .join(),
    /^saw 1,.*did not run \(RULE_FAILED/,
  );
  assert.deepEqual(codes(await roa.run("Go.", { role: "clerk" })), ["REASONING_EXHAUSTION"]);
  await assert.rejects(agent(t, [], { policy, tools: [make("pay")] }), /`pay` with `effect: read`/);
});

test("an agent is reminded of its own decisions, for the same user only", async (t) => {
  const { roa, requests, gate } = await agent(t, [proposing(PROD), proposing(DEV)]);
  const reminded = async (options) => {
    await roa.propose("Go.", options);
    return requests.at(-1).messages[0].content.split("instructions:")[1];
  };
  await roa.run("Go.", { user: "ann" });
  assert.match(
    await reminded({ user: "ann" }),
    /i-prod-api-01"}: REJECT That resource.*\n.*i-dev-worker-03"}: ACCEPT$/,
  );
  assert.deepEqual(
    [await reminded({ user: "bob" }), await reminded({ user: "ann", tenant: "t" })],
    [undefined, undefined],
  );
  await gate.audit.prune({ before: Date.now() });
  assert.equal(await reminded({ user: "ann" }), undefined);
});

test("a secret in a model's input or output is not stored", async (t) => {
  const policy = policyOf({ pay: { secret: ["pin"] } });
  const script = [
    { content: 'hunter22 {"action": "pay", "params": {"pin": "hunter22' },
    { ...proposing(pay({ pin: "hunter22" })), content: "Using hunter22." },
  ];
  const { roa, store, executors, ran, heard } = await agent(t, script, { policy });
  await roa.run("My pin is hunter22, or hunter33.", { executors });
  assert.deepEqual(
    [ran, (await heard()).map(({ payload }) => payload.text)],
    [[["pay", { pin: "hunter22" }]], [null, null]],
  );
  assert.doesNotMatch(
    JSON.stringify(["records", "journal"].map((table) => store.scan(table, "", "\x7f", 999))),
    /hunter/,
  );
});
