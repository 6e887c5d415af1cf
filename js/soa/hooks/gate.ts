// The hook that asks a local gate. A call must pass both SOA's resolution and the gate's policy.

import type { Caller } from "../../check.js";
import { knownOptions, messageOf, NotRunError } from "../../errors.js";
import type { Flow } from "../../flow.js";
import type { Tool } from "../../intercept/tool.js";
import { asReply, runClaim } from "../../langgraph/claim.js";
import { Hearing } from "../../langgraph/hearing.js";
import { replayOf } from "../../langgraph/outcome.js";
import { jsonSchemaOf } from "../../langgraph/toolset.js";
import type { Flaw, Permission, Ruling, Submit } from "../../protocol.js";
import { digestOf } from "../digest.js";
import { text } from "../options.js";
import { type Lattice, resolveRegistry, type ToolRegistry } from "../registry.js";
import { type Claim, deny, type Inquiry, ObservingHook, type PermissionDecision } from "./hook.js";
import { type PromptOptions, Prompts } from "./prompts.js";

/** A claim that is older when its turn comes has waited, as for a sibling's prompt, and is decided again. */
const FRESH_MS = 40;

export interface GateBackedPermissionHookOptions extends Lattice, PromptOptions {
  /** The agent's id in the gate's policy. */
  agent: string;
  /** Names the flow of calls that have no `thread_id`. */
  sessionId: string;
  /** Who the session acts for. */
  caller?: Caller;
}

const OPTIONS = [
  "gate",
  "agent",
  "sessionId",
  "caller",
  "registry",
  "activeMode",
  "permissions",
  "promptTimeoutMs",
  "approval",
];

export class GateBackedPermissionHook extends ObservingHook {
  readonly registry: ToolRegistry;
  readonly #options: GateBackedPermissionHookOptions;
  readonly #permissions: Map<string, Permission>;
  readonly #prompts: Prompts;
  readonly #hearing: Hearing | undefined;

  constructor(options: GateBackedPermissionHookOptions) {
    super();
    knownOptions(options, OPTIONS);
    this.#prompts = new Prompts(options);
    this.#hearing = Hearing.of(options.gate);
    this.#permissions = resolveRegistry(options);
    text("agent", options.agent);
    text("sessionId", options.sessionId);
    [this.#options, this.registry] = [options, options.registry];
  }

  /** It never throws: every failure denies. Without `inquiry`, an allowed call is journalled as run. */
  async decide(tool: string, args: unknown, inquiry?: Inquiry): Promise<PermissionDecision> {
    try {
      return await this.#decide(tool, args, inquiry);
    } catch (error) {
      console.warn(`dimgate: \`${tool}\` is denied, since the gate failed: ${messageOf(error)}`);
      return deny(inquiry, messageOf(error));
    }
  }

  async #decide(tool: string, args: unknown, inquiry?: Inquiry): Promise<PermissionDecision> {
    const { gate, agent, sessionId, activeMode, caller } = this.#options;
    const permission = this.#permissions.get(tool);
    const reason = permission?.reason ?? "unknown-tool";
    if (inquiry) Object.assign(inquiry, { capability: activeMode, control: permission?.control, reason });
    const threadId = String(inquiry?.config.configurable?.thread_id ?? "");
    const who = { ...caller, agent, dfid: threadId || sessionId };
    const flow = gate.flow(who);
    if (inquiry) await this.#hearing?.catchUp(flow, inquiry.history, inquiry.config);
    const isAdmitted = permission?.decision === "AutoAllow" || permission?.decision === "Prompt";
    const refusal: Flaw | undefined = isAdmitted ? undefined : { code: "NOT_PERMITTED", message: reason };
    const command = commandFor(flow, tool, args, refusal, inquiry);

    // The policy goes first, so that nobody is asked about a call that it rejects.
    let ruling = await flow.decide(command);
    if (ruling.approval) {
      if (inquiry) Object.assign(inquiry, { control: "Prompt", reason: ruling.decision.code });
      if ((await this.#prompts.wait(ruling.approval.id, inquiry)) !== "allow") return "deny";
      ruling = await flow.decide(command);
    } else if (ruling.intent && permission?.decision === "Prompt") {
      // No budget is held while a person thinks.
      await flow.report(command.callId, ruling.intent.attempt, { status: "notRun" }, command.args);
      const shown = JSON.parse(ruling.args ?? command.args);
      if ((await this.#prompts.ask(who, tool, shown, inquiry)) !== "allow") return "deny";
      ruling = await flow.decide(command);
    }
    if (ruling.decision.verdict !== "ACCEPT") return deny(inquiry, refusal?.message ?? ruling.decision.code);
    if (!inquiry) return spend(flow, command, ruling);
    inquiry.claim = { ...claimOf(flow, command, ruling, inquiry), hasSecrets: gate.internals.hasSecrets };
    return "allow";
  }
}

export function createGateBackedPermissionHook(
  options: GateBackedPermissionHookOptions,
): GateBackedPermissionHook {
  return new GateBackedPermissionHook(options);
}

function commandFor(flow: Flow, tool: string, args: unknown, refusal?: Flaw, inquiry?: Inquiry): Submit {
  const { thread_id, checkpoint_ns } = inquiry?.config.configurable ?? {};
  // With no thread to scope it, an id that a model made up must never find another call's outcome.
  const callId = inquiry && String(thread_id ?? "") ? inquiry.call.key : crypto.randomUUID();
  const command = flow.command({ tool, args, callId });
  command.flaw = refusal ?? inquiry?.parsed.flaw ?? command.flaw;
  if (!inquiry) return command;
  const { call, parsed } = inquiry;
  return Object.assign(command, {
    args: parsed.text,
    proposed: parsed.flaw ? undefined : JSON.stringify(call.call.args),
    schema: call.tool && jsonSchemaOf(call.tool),
    // The calls of a message are decided one by one, and yet are not retries of each other.
    wave: call.turn,
    resume: checkpoint_ns || undefined,
  });
}

/** With no node to report back, the caller will run what it sent, and nobody will learn the outcome. */
async function spend(flow: Flow, { callId, args }: Submit, ruling: Ruling): Promise<PermissionDecision> {
  if (!ruling.intent) return "deny";
  const isAsSent = !ruling.args || digestOf(JSON.parse(ruling.args)) === digestOf(JSON.parse(args));
  await flow.report(callId, ruling.intent.attempt, { status: isAsSent ? "succeeded" : "notRun" }, args);
  return isAsSent ? "allow" : "deny";
}

function claimOf(
  flow: Flow,
  command: Submit,
  { intent, replay, args }: Ruling,
  inquiry: Inquiry,
): Omit<Claim, "hasSecrets"> {
  const [{ callId }, { config, parsed }, madeAt] = [command, inquiry, performance.now()];
  return {
    isReplay: !intent,
    release: async () => intent && flow.report(callId, intent.attempt, { status: "notRun" }, command.args),
    async run(guarded) {
      const task = { flow, pause: undefined, signal: config.signal, token: command.resume };
      if (!intent) {
        if (!replay) throw new NotRunError("the gate gave no claim");
        const stored = () => asReply(task, guarded, async () => replayOf(replay, guarded.call));
        return guarded.dispatch(stored, parsed.text);
      }
      if (performance.now() - madeAt > FRESH_MS) {
        const { decision } = await flow.decide({ ...command, confirm: true });
        if (decision.verdict !== "ACCEPT") throw new NotRunError(decision.code);
      }
      const call = { ...guarded, tool: guarded.tool as Tool };
      // Only a pause can make it give anything but a reply.
      return runClaim(task, call, parsed, { callId, intent, args }) as ReturnType<Claim["run"]>;
    },
  };
}
