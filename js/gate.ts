import { environment, openStore } from "#platform";
import { Driver } from "./driver.js";
import { DimgateError, knownOptions } from "./errors.js";
import { type FactSource, LiveFacts } from "./facts.js";
import { type Backing, Flow, type FlowOptions } from "./flow.js";
import { type ChatModel, judgeWith } from "./model.js";
import { Agents, Approvals, Audit, DeadLetters, Registry, StoredFacts } from "./operator.js";
import { type PolicyOptions, type PolicyText, read, type Source, textIfAny } from "./policy.js";
import { FACT_TIMEOUT, JUDGE_TIMEOUT, type PolicyInfo, type Scenario, type Simulated } from "./protocol.js";
import { type Runtime, startRuntime } from "./runtime.js";
import { MemoryStore } from "./store/memory.js";
import type { Store, StoreOptions } from "./store/store.js";

export interface GateOptions extends PolicyOptions, StoreOptions {
  /** A path, an object or a loaded policy. Without one, the registry in the store decides. */
  policy?: Source;
  /** A SQLite file, a `postgres://` URL, `"memory"` or a store of your own; by default `.dimgate/journal.db`. */
  store?: string | Store;
  /** Collections whose records are looked up afresh for each decision. */
  facts?: Record<string, FactSource>;
  /** How long a lookup may take before its call is rejected, in milliseconds; 5,000 by default. */
  factTimeout?: number;
  /**
   * A LangChain chat model that judges the screens that have a `prompt`. Unlike a role or a pattern, it can err
   * either way. If it fails, is too slow or is missing, the text is blocked.
   */
  judge?: ChatModel;
  /** How long a judgement may take, in milliseconds; 20,000 by default. */
  judgeTimeout?: number;
  /** Milliseconds since 1970, in place of the store's time. */
  clock?: () => number;
  /**
   * Keys the digests of secret arguments; all gates on a store need the same. By default it is
   * `DIMGATE_SECRET_KEY`, or else a file beside a SQLite store.
   */
  secretKey?: string;
}

const OPTIONS = [
  "policy",
  "context",
  "store",
  "busyTimeout",
  "mustExist",
  "facts",
  "factTimeout",
  "judge",
  "judgeTimeout",
  "clock",
  "secretKey",
];
const FLOW_OPTIONS = ["agent", "dfid", "parent", "role", "user", "tenant", "version"];

/** A gate's policy in the kernel. */
export interface Loaded {
  runtime: Runtime;
  handle: number;
  policy?: { text: PolicyText; info: PolicyInfo };
}

/** Decides calls against a policy and a store, and journals each. Calls in flight share their commits. */
export class Gate {
  readonly approvals: Approvals;
  readonly deadLetters: DeadLetters;
  readonly agents: Agents;
  readonly facts: StoredFacts;
  readonly audit: Audit;
  readonly registry: Registry;
  readonly #loaded: Loaded;
  readonly #backing: Backing;
  readonly #closeStore: () => unknown;
  #closed: Promise<void> | undefined;

  /** @internal */
  constructor(loaded: Loaded, driver: Driver, closeStore: () => unknown) {
    [this.#loaded, this.#closeStore] = [loaded, closeStore];
    this.#backing = { driver, hasSecrets: loaded.policy?.info.hasSecrets ?? true };
    this.approvals = new Approvals(driver);
    this.deadLetters = new DeadLetters(this.#backing);
    this.agents = new Agents(driver);
    this.facts = new StoredFacts(driver);
    this.registry = new Registry(driver);
    this.audit = new Audit(driver, loaded.runtime);
  }

  /** The digest of its policy. */
  get digest(): string | undefined {
    return this.#loaded.policy?.info.digest;
  }

  /** @internal */
  get internals(): Loaded & Backing {
    return { ...this.#loaded, ...this.#backing };
  }

  flow(options: FlowOptions): Flow {
    knownOptions(options, FLOW_OPTIONS);
    return new Flow(this.#backing, Flow.referenceTo(options));
  }

  /** Finishes the commits under way and closes a store that it opened. It does not wait for tools. */
  close(): Promise<void> {
    this.#closed ??= this.#backing.driver.drain().then(async () => {
      this.#loaded.runtime.unload(this.#loaded.handle);
      await this.#closeStore();
    });
    return this.#closed;
  }
}

export async function createGate(options: GateOptions = {}): Promise<Gate> {
  knownOptions(options, OPTIONS);
  return open(options, ({ liveFacts }) => {
    const unserved = liveFacts.find((name) => typeof options.facts?.[name] !== "function");
    if (unserved)
      throw new DimgateError(
        "BAD_REQUEST",
        `\`${unserved}\` is a live collection, and \`facts\` has no function for it`,
      );
  });
}

/** Runs a policy's scenarios, or those in `scenarios`, with the mock agent and a store in memory. No tool runs. */
export async function runScenarios(
  policy: Source,
  { context, scenarios }: PolicyOptions & { scenarios?: Source } = {},
): Promise<(Simulated & { scenario: Scenario })[]> {
  const gate = await openInMemory({ policy, context });
  try {
    const { runtime, handle, driver, policy: loaded } = gate.internals;
    const [source, file] = scenarios === undefined ? [] : await read(scenarios, "the scenarios");
    const all =
      source === undefined
        ? (loaded?.info.scenarios ?? [])
        : runtime.setup("readScenarios", { handle, source }, { policy: file });
    return await Promise.all(
      all.map(async (scenario) => ({
        scenario,
        ...(await driver.ask("simulate", { simulationId: "run", scenario })),
      })),
    );
  } finally {
    await gate.close();
  }
}

/** For work on a policy that looks up no live facts. */
export function openInMemory({ policy, context }: Pick<GateOptions, "policy" | "context">): Promise<Gate> {
  return open({ policy, context, store: "memory" }, () => {});
}

async function open(options: GateOptions, vet: (info: PolicyInfo) => void): Promise<Gate> {
  const sources = new Map(Object.entries(options.facts ?? {}));
  const loaded = await load(options, [...sources.keys()]);
  const { runtime, handle, policy } = loaded;
  let opened: Store | undefined;
  try {
    if (policy) vet(policy.info);
    const store =
      typeof options.store === "object" ? options.store : await openLocation(options.store, options);
    if (store !== options.store) opened = store;
    const secretKey = secretKeyFor(policy?.info, options, store);
    const judge = judgeWith(options.judge, options.judgeTimeout ?? JUDGE_TIMEOUT);
    const facts = new LiveFacts(sources, options.factTimeout ?? FACT_TIMEOUT);
    const driver = new Driver({ runtime, handle, store, facts, judge, clock: options.clock, secretKey });
    if (policy) await driver.ask("open", {});
    return new Gate(loaded, driver, () => opened?.close?.());
  } catch (error) {
    runtime.unload(handle);
    await opened?.close?.();
    throw error;
  }
}

async function load(options: GateOptions, liveFacts: string[]): Promise<Loaded> {
  const [runtime, text] = await Promise.all([startRuntime(), textIfAny(options)]);
  if (!text) return { runtime, handle: runtime.reserve() };
  const [handle, info] = runtime.load({ source: text.source, context: text.context, liveFacts }, text.files);
  return { runtime, handle, policy: { text, info } };
}

async function openLocation(location: string | undefined, options: StoreOptions): Promise<Store> {
  if (location !== "memory" && location !== ":memory:") return openStore(location, options);
  if (options.mustExist) throw new DimgateError("BAD_REQUEST", "a store in memory is always new");
  return new MemoryStore();
}

/** The registry's policy may come to have secrets. */
function secretKeyFor(
  policy: PolicyInfo | undefined,
  options: GateOptions,
  store: Store,
): string | undefined {
  if (policy && !policy.hasSecrets) return undefined;
  const key = options.secretKey || environment.DIMGATE_SECRET_KEY || store.secretKey?.();
  if (policy && !key)
    throw new DimgateError(
      "BAD_REQUEST",
      "the policy has secret arguments; set DIMGATE_SECRET_KEY to a long random text",
    );
  return key;
}
