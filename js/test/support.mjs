import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createGate, MemoryStore } from "dimgate";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const START = Date.parse("2027-01-02T10:00:00Z");

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const shippedScenarios = readdirSync(fromRoot("scenarios")).filter((name) =>
  existsSync(fromRoot(`scenarios/${name}/config.yaml`)),
);

export function tempFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "dimgate-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A policy in which the agent `a` may call every tool. */
export function policyOf(tools, { contract, ...rest } = {}) {
  return {
    agent: { agent_id: "a", contract: { allowed_policy_types: Object.keys(tools), ...contract } },
    tools,
    ...rest,
  };
}

/**
 * A gate with a clock to move and a flow of `a`. `run` gives each call a new id unless it has one, and
 * notes in `ran` what reached a tool. `reopen` stands for another process on the same store.
 */
export async function bench(t, policy, options = {}) {
  const { clock = { now: START }, store = new MemoryStore(), ran = [], flow: caller, ...rest } = options;
  const gate = await createGate({ policy, store, clock: () => clock.now, ...rest });
  t.after(() => gate.close());
  const flow = gate.flow({ agent: "a", dfid: "f", ...caller });
  const run = (tool, args = {}, { does = () => "done", on = flow, ...call } = {}) =>
    on.run({ tool, args, callId: crypto.randomUUID(), ...call }, (checked, intent) => {
      ran.push([tool, structuredClone(checked)]);
      return does(checked, intent);
    });
  const code = async (...call) => (await run(...call)).code;
  const reopen = (next = policy, more = {}) => bench(t, next, { ...options, clock, store, ran, ...more });
  return { gate, flow, store, clock, ran, run, code, reopen };
}

export async function journal(gate, filter) {
  const entries = [];
  for await (const line of gate.audit.export(filter)) entries.push(JSON.parse(line));
  return entries;
}

/** Every byte that a memory store holds. */
export function everything(store) {
  return JSON.stringify(["records", "journal"].map((table) => store.scan(table, "", "\x7f", Infinity)));
}

export const throwing = (error) => () => {
  throw error;
};

export function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}
