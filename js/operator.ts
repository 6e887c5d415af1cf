// What people do to a gate: approvals, dead letters, the stop switch, stored facts and the audit trail.

import type { Driver } from "./driver.js";
import { DimgateError, errorOf, knownOptions, WideningError } from "./errors.js";
import { type Backing, type Executor, Flow, type Ran } from "./flow.js";
import { argumentsText, dataText } from "./json.js";
import { read, type Source, textIfAny, textOf } from "./policy.js";
import type * as protocol from "./protocol.js";
import type { Runtime } from "./runtime.js";

/** Left out, the command is for every tenant. */
export interface OfTenant {
  tenant?: string;
}

/** A misspelt `tenant` would mean every tenant, and a misspelt `seal` none. */
function only<Options extends object>(options: Options, ...known: (keyof Options & string)[]): Options {
  knownOptions(options, known);
  return options;
}

/** A person's answer. The application vouches for `by` and `role`. */
export type Answer = { by: string; role?: string | readonly string[]; why?: string } & (
  | { type: "approve" }
  | { type: "edit"; args: unknown; tool?: string }
  | { type: "reject"; message?: string }
);

export function resolutionOf(answer: Answer): protocol.Resolution {
  const {
    type,
    by = "",
    role = [],
    why,
    message,
    args,
    tool,
  } = answer as Answer & { message?: string; args?: unknown; tool?: string };
  const text = args === undefined ? undefined : argumentsText(args);
  if (typeof text === "object")
    throw new DimgateError("BAD_REQUEST", `the edited arguments are invalid: ${text.message}`);
  return { type, by, roles: [role].flat(), why, message, args: text, tool };
}

export class Approvals {
  /** @internal */
  constructor(private readonly driver: Driver) {}

  /** Those that wait for an answer, oldest first. */
  async list(options: OfTenant = {}): Promise<protocol.Approval[]> {
    return (await this.driver.all("listApprovals", only(options, "tenant"))).sort(
      (a, b) => a.createdAt - b.createdAt,
    );
  }

  get(id: string): Promise<protocol.Approval> {
    return this.driver.ask("getApproval", { id });
  }

  /** The first answer stands; a second throws `TOO_LATE`. The call runs when it is sent again, if it still passes. */
  async resolve(id: string, answer: Answer): Promise<protocol.Approval> {
    return this.driver.ask("resolve", { id, resolution: resolutionOf(answer) });
  }
}

export interface Finding {
  finding: protocol.Finding;
  by: string;
  why?: string;
  /** With `succeeded`: what repeats of the call will get. */
  result?: unknown;
}

export class DeadLetters {
  /** @internal */
  constructor(private readonly backing: Backing) {}

  /** The writes that failed or whose outcome is unknown, oldest first. Those still running are among them. */
  async list(options: OfTenant = {}): Promise<protocol.DeadLetter[]> {
    return (await this.backing.driver.all("listDeadLetters", only(options, "tenant"))).sort(
      (a, b) => a.since - b.since,
    );
  }

  /** Says what became of a call, and gives the letter as it was. */
  async settle(id: string, { finding, by, why, result }: Finding): Promise<protocol.DeadLetter> {
    const text = result === undefined ? undefined : dataText(result, "the result");
    return this.backing.driver.ask("settleLetter", { id, finding, by, why, result: text });
  }

  /** Sends a letter through the gate again, under its old idempotency key. */
  async retry<Args, Result>(
    letter: protocol.DeadLetter,
    who: Pick<Finding, "by" | "why">,
    execute: Executor<Args, Result>,
  ): Promise<Ran<Result>> {
    if (!letter.hasWholeArgs) {
      throw new DimgateError(
        "BAD_REQUEST",
        "the call's arguments are not kept whole; settle it as `retry` and send it again",
      );
    }
    const { flow, tool, args, callId } = await this.settle(letter.id, { ...who, finding: "retry" });
    return new Flow(this.backing, flow).run({ tool, args: args as Args, callId }, execute);
  }
}

export interface Switch extends OfTenant {
  by?: string;
  why?: string;
}

export class Agents {
  /** @internal */
  constructor(private readonly driver: Driver) {}

  /** Stops an agent, from its next call in every process. */
  async suspend(agent: string, options: Switch = {}): Promise<void> {
    await this.driver.ask("setAgent", { ...only(options, "tenant", "by", "why"), agent, suspended: true });
  }

  async resume(agent: string, options: Switch = {}): Promise<void> {
    await this.driver.ask("setAgent", { ...only(options, "tenant", "by", "why"), agent, suspended: false });
  }
}

/** The collections under `stored_facts`. Records without a tenant serve every tenant that lacks its own. */
export class StoredFacts {
  /** @internal */
  constructor(private readonly driver: Driver) {}

  /** Writes `{ collection: { key: record } }`, all or nothing. A null record is deleted. Gives the count. */
  async put(facts: Source, options: OfTenant = {}): Promise<number> {
    const [text] = await read(facts, "the facts");
    return this.driver.ask("putFacts", { ...only(options, "tenant"), facts: text });
  }

  list(
    collection: string,
    options: OfTenant = {},
  ): AsyncGenerator<[key: string, record: protocol.JsonValue]> {
    return this.driver.items("listFacts", { ...only(options, "tenant"), collection });
  }
}

export interface PushOptions extends OfTenant {
  context?: Source;
  by?: string;
  allowWidening?: boolean;
  dryRun?: boolean;
}

/** The policies in the store. One without a tenant serves every tenant that has none of its own. */
export class Registry {
  /** @internal */
  constructor(private readonly driver: Driver) {}

  /** Gates without a `policy` take it up at their next call. One that widens throws, unless that is allowed. */
  async push(policy: Source, options: PushOptions = {}): Promise<protocol.Pushed> {
    knownOptions(options, ["tenant", "context", "by", "allowWidening", "dryRun"]);
    const { tenant, by, allowWidening = false, dryRun = false } = options;
    const { source, context, files } = await textOf(policy, options.context);
    const pushed = await this.driver
      .ask("pushPolicy", { tenant, source, context, by, allowWidening, dryRun })
      .catch((error: DimgateError) => {
        const { code, problems } = error;
        const file = code === "INVALID_CONTEXT" ? files.context : files.policy;
        throw problems.length > 0 ? errorOf({ code, message: "mistakes", problems }, file) : error;
      });
    if (pushed.refused && !dryRun) throw new WideningError(pushed.changes);
    return pushed;
  }

  /** Undefined if there is no registry, and so nothing is permitted. */
  async show(
    options: OfTenant = {},
  ): Promise<{ digest: string; revision: number; policy: object } | undefined> {
    const { digest, revision, source } = await this.driver.ask("showPolicy", only(options, "tenant"));
    return revision === 0 ? undefined : { digest, revision, policy: JSON.parse(source ?? "{}") };
  }
}

export class Audit {
  /** @internal */
  constructor(
    private readonly driver: Driver,
    private readonly runtime: Runtime,
  ) {}

  /** Journal entries as lines of JSON, flow by flow. */
  export(options: OfTenant & { dfid?: string } = {}): AsyncGenerator<string> {
    return this.driver.items("export", only(options, "tenant", "dfid"));
  }

  /** Checks every chain and, given a seal's digest, that all it covered is still there. */
  async verify(options: { seal?: string } = {}): Promise<protocol.Verified & { ok: boolean }> {
    const verified = conclusion(await this.driver.all("verify", only(options, "seal")));
    return { ok: verified.faultCount === 0, ...verified };
  }

  /** Fixes where every chain stands, or throws if one has a fault. Keep the digest outside the store. */
  async seal(): Promise<protocol.Sealed> {
    return conclusion(await this.driver.all("seal", {}));
  }

  /** Erases the arguments, results and facts of what is older than `before`. */
  async prune(options: { before: Date | number }): Promise<protocol.Pruned> {
    const { before } = only(options, "before");
    return conclusion(await this.driver.all("prune", { before: Math.floor(Number(before)) }));
  }

  /** Decides the journal again: each entry under its own policy, or all under `policy`. */
  async replay(options: { policy?: Source; context?: Source } = {}): Promise<protocol.Replayed> {
    const text = await textIfAny(only(options, "policy", "context"));
    const liveFacts = this.driver.liveFacts;
    const handle =
      text && this.runtime.load({ source: text.source, context: text.context, liveFacts }, text.files)[0];
    try {
      return await replayUnder(this.driver, handle);
    } finally {
      if (handle !== undefined) this.runtime.unload(handle);
    }
  }
}

/** Without the handle of a policy, each entry is decided under its own. */
export async function replayUnder(driver: Driver, policy: number | undefined): Promise<protocol.Replayed> {
  const pages = await driver.all("replay", { policy });
  return {
    agreed: pages.reduce((sum, page) => sum + page.agreed, 0),
    changed: pages.flatMap((page) => page.changed),
    notReplayable: pages.flatMap((page) => page.notReplayable),
  };
}

function conclusion<T>([result]: T[]): T {
  if (result === undefined) throw new DimgateError("KERNEL_FAULT", "the kernel gave no result");
  return result;
}
