// Generated from kernel/src/protocol by `UPDATE=1 cargo test -p dimgate-kernel`. Do not edit.

export const CODES = [
  "OK",
  "UNKNOWN_AGENT",
  "AGENT_SUSPENDED",
  "VERSION_MISMATCH",
  "NOT_PERMITTED",
  "INVALID_ARGS",
  "LOW_CONFIDENCE",
  "RESOURCE_NOT_FOUND",
  "ENVIRONMENT_BOUNDARY",
  "RULE_FAILED",
  "RULE_ERROR",
  "LIMIT_EXCEEDED",
  "TTL_EXPIRED",
  "STALE_CONTEXT",
  "REASONING_EXHAUSTION",
  "CIRCUIT_OPEN",
  "APPROVAL_REQUIRED",
  "UNTRUSTED_SOURCE",
  "APPROVAL_DENIED",
  "OUTCOME_UNKNOWN",
  "KEY_CONFLICT",
  "SCREENED",
  "MODEL_FAILED",
  "MODEL_TIMEOUT",
  "UNREADABLE_REPLY",
  "NO_PROPOSAL",
  "STORE_BUSY",
  "STORE_UNAVAILABLE",
  "TOO_LARGE",
  "NEEDS_GATE",
  "KERNEL_FAULT"
] as const;

export const VERDICTS = [
  "ACCEPT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "ESCALATE",
  "ESCALATE",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT",
  "REJECT"
] as const;

export const GATE_FAILED = "The call could not be checked just now. Try again later." as const;

export const BATCH_JOBS = 128 as const;

export const FACT_TIMEOUT = 5000 as const;

export const BUSY_TIMEOUT = 10000 as const;

export const MODEL_TIMEOUT = 120000 as const;

export const MODEL_RETRIES = 2 as const;

export const PROPOSAL_TOOL = "Submit_Policy_Proposal" as const;

export const JUDGE_TIMEOUT = 20000 as const;

export const TAG = {
  "BOOL": 1,
  "INTEGER": 2,
  "INVALID": 9,
  "JSON": 8,
  "LIST": 6,
  "MAP": 7,
  "NAME": 5,
  "NULL": 0,
  "NUMBER": 3,
  "STRING": 4,
  "TOO_LARGE": 10,
  "UNREAD": 11
} as const;

export const TAG_BITS = 4 as const;

export const REQUEST_BYTES = 35651584 as const;

export const FILE_BYTES = 67108864 as const;

export const DEFAULT_STORE = ".dimgate/journal.db" as const;

export const POSTGRES_SIGNS = [
  "postgres:",
  "postgresql:",
  "password="
] as const;

export const NESTING = 64 as const;

export const FORMAT = 1 as const;

export const SQLITE = {
  "connect": "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;\n        PRAGMA wal_autocheckpoint = 4000;",
  "create": "BEGIN IMMEDIATE;\n        CREATE TABLE IF NOT EXISTS dimgate_format (format INTEGER NOT NULL);\n        CREATE TABLE IF NOT EXISTS dimgate_records (key TEXT NOT NULL PRIMARY KEY, version TEXT NOT NULL, value TEXT NOT NULL);\n        CREATE TABLE IF NOT EXISTS dimgate_journal (key TEXT NOT NULL PRIMARY KEY, version TEXT NOT NULL, value TEXT NOT NULL);\n        INSERT INTO dimgate_format SELECT 1 WHERE NOT EXISTS (SELECT * FROM dimgate_format);\n        COMMIT;",
  "exists": "SELECT count(*) FROM sqlite_schema WHERE name = 'dimgate_format'",
  "format": "SELECT format FROM dimgate_format",
  "get": "SELECT key, version, value FROM dimgate_{table} WHERE key = ?",
  "scan": "SELECT key, version, value FROM dimgate_{table} WHERE key > ? AND key < ? ORDER BY key LIMIT ?"
} as const;

export const SQLITE_WRITES = {
  "append": "INSERT INTO dimgate_journal VALUES (?, ?, ?)",
  "delete": "DELETE FROM dimgate_records WHERE key = ?",
  "erase": "UPDATE dimgate_journal SET value = ? WHERE key = ?",
  "forget": "PRAGMA wal_checkpoint(TRUNCATE)",
  "put": "INSERT INTO dimgate_records VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value",
  "version": "SELECT version FROM dimgate_records WHERE key = ?"
} as const;

export const POSTGRES = {
  "connect": "",
  "create": "BEGIN ISOLATION LEVEL READ COMMITTED;\nSET LOCAL lock_timeout = '10s';\nSELECT pg_advisory_xact_lock(hashtext('dimgate'), 0);\nDO $create$ BEGIN\nIF EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'dimgate_format') THEN\n    RETURN;\nEND IF;\nCREATE TABLE dimgate_format (format integer NOT NULL);\nCREATE TABLE dimgate_records (key text COLLATE \"C\" PRIMARY KEY, version text NOT NULL, value text NOT NULL);\nCREATE TABLE dimgate_journal (key text COLLATE \"C\" PRIMARY KEY, version text NOT NULL, value text NOT NULL);\nINSERT INTO dimgate_format VALUES (1);\n\n-- Plans are kept, and one made while a table was small must not scan it once it is large.\nCREATE FUNCTION dimgate_commit(change jsonb, attempt jsonb) RETURNS text\nLANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $commit$\nDECLARE\n    token text := change->>'token';\n    deadline timestamptz := clock_timestamp() + (attempt->>'wait')::float8 * interval '1 ms';\n    -- Advisory locks of this class are this store's alone.\n    class integer := 'dimgate_records'::regclass::oid::integer;\n    locks integer[];\n    lock integer;\n    entry jsonb;\n    fresh json;\n    done boolean := false;\nBEGIN\n    -- A lock is a key's hash, negated if exclusive. Lock 1 is the whole store's.\n    locks := ARRAY(\n        SELECT min(id) FROM (\n            SELECT 1\n            UNION ALL SELECT jsonb_array_elements_text(attempt->'locks')::integer\n            UNION ALL SELECT sign * (hashtext(key) & 2147483647 | 2) FROM (\n                SELECT 1, jsonb_array_elements(change->'expect')->>0\n                UNION ALL SELECT -1, jsonb_array_elements(change->'put')->>0\n                UNION ALL SELECT -1, jsonb_array_elements_text(change->'delete')\n                UNION ALL SELECT -1, jsonb_array_elements(change->'erase')->>0\n                UNION ALL SELECT -1, change#>>'{append,0,0}'\n            ) AS keys (sign, key) WHERE key IS NOT NULL\n        ) AS wanted (id) GROUP BY abs(id) ORDER BY abs(id));\n    -- The server's table of locks has a fixed size.\n    IF locks[1] = -1 OR cardinality(locks) > 4 * current_setting('max_locks_per_transaction')::integer THEN\n        locks := '{-1}';\n    END IF;\n\n    <<try>> BEGIN\n        -- At a higher level, the snapshot would be older than the locks.\n        EXIT try WHEN current_setting('transaction_isolation') <> 'read committed';\n        FOREACH lock IN ARRAY locks LOOP\n            CONTINUE WHEN CASE WHEN lock < 0 THEN pg_try_advisory_xact_lock(class, -lock)\n                ELSE pg_try_advisory_xact_lock_shared(class, lock) END;\n            -- Waiting out of order could deadlock.\n            EXIT try WHEN (attempt->'holding')::boolean;\n            PERFORM set_config('lock_timeout',\n                greatest(1, ceil(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);\n            PERFORM CASE WHEN lock < 0 THEN pg_advisory_xact_lock(class, -lock)\n                ELSE pg_advisory_xact_lock_shared(class, lock) END;\n        END LOOP;\n        PERFORM set_config('lock_timeout', greatest(1, (attempt->>'wait')::bigint)::text, true),\n            -- A host that freezes must not keep its locks.\n            set_config('idle_in_transaction_session_timeout', '10s', true),\n            set_config('synchronous_commit',\n                CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true);\n\n        IF (attempt->'resent')::boolean THEN\n            done := EXISTS (SELECT FROM dimgate_journal WHERE key = change#>>'{append,0,0}' AND version = token)\n                OR EXISTS (SELECT FROM dimgate_records WHERE key = change#>>'{put,0,0}' AND version = token);\n            EXIT try WHEN done;\n        END IF;\n\n        SELECT json_agg(json_build_array(expected->>0, to_json(stored)) ORDER BY place) INTO fresh\n        FROM jsonb_array_elements(change->'expect') WITH ORDINALITY AS expect (expected, place)\n        LEFT JOIN LATERAL (SELECT * FROM dimgate_records WHERE key = expected->>0 LIMIT 1) AS stored ON true\n        WHERE stored.version IS DISTINCT FROM expected->>1;\n        EXIT try WHEN fresh IS NOT NULL;\n\n        -- Row by row, so that a change that only checks needs no right to write.\n        FOR entry IN SELECT jsonb_array_elements(change->'put') LOOP\n            INSERT INTO dimgate_records VALUES (entry->>0, token, entry->>1)\n            ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;\n        END LOOP;\n        FOR entry IN SELECT jsonb_array_elements(change->'delete') LOOP\n            DELETE FROM dimgate_records WHERE key = entry#>>'{}';\n        END LOOP;\n        FOR entry IN SELECT jsonb_array_elements(change->'append') LOOP\n            INSERT INTO dimgate_journal VALUES (entry->>0, token, entry->>1);\n        END LOOP;\n        FOR entry IN SELECT jsonb_array_elements(change->'erase') LOOP\n            UPDATE dimgate_journal SET value = entry->>1 WHERE key = entry->>0;\n        END LOOP;\n        done := true;\n    END try;\n    RETURN json_build_object('done', done, 'fresh', fresh, 'locks', CASE WHEN done THEN '{}' ELSE locks END,\n        'now', floor(1000 * extract(epoch FROM clock_timestamp()))::bigint);\nEND $commit$;\nEND $create$;\nCOMMIT;",
  "exists": "SELECT count(to_regclass('dimgate_format'))",
  "format": "SELECT format::bigint FROM dimgate_format",
  "get": "SELECT key, version, value FROM dimgate_{table} WHERE key = ANY ($1)",
  "scan": "SELECT key, version, value FROM dimgate_{table} WHERE key > $1 AND key < $2 ORDER BY key LIMIT $3"
} as const;

export const POSTGRES_WRITES = {
  "attempt": "SELECT dimgate_commit($1::text::jsonb, $2::text::jsonb)",
  "begin": "BEGIN ISOLATION LEVEL READ COMMITTED",
  "restart": "ROLLBACK AND CHAIN"
} as const;

export const POSTGRES_SETTINGS = [
  [
    "host",
    "PGHOST"
  ],
  [
    "port",
    "PGPORT"
  ],
  [
    "dbname",
    "PGDATABASE"
  ],
  [
    "user",
    "PGUSER"
  ],
  [
    "password",
    "PGPASSWORD"
  ],
  [
    "options",
    "PGOPTIONS"
  ],
  [
    "application_name",
    "PGAPPNAME"
  ],
  [
    "connect_timeout",
    "PGCONNECT_TIMEOUT"
  ],
  [
    "sslmode",
    "PGSSLMODE"
  ],
  [
    "sslrootcert",
    "PGSSLROOTCERT"
  ],
  [
    "sslcert",
    "PGSSLCERT"
  ],
  [
    "sslkey",
    "PGSSLKEY"
  ]
] as const;

/**
 * A session's capability, narrowest first.
 */
export type ActiveMode = "ReadOnly" | "WorkspaceWrite" | "DangerFullAccess";

/**
 * How to try a model again.
 */
export type Again = "later" | "withoutTools";

/**
 *The answer to each [`Command`], under the same name.
 */
export type Answer = { "open": null } | { "handshake": Decision } | { "offerTools": Array<string> } | { "screen": Screened } | { "hear": null } | { "submit": Ruling } | { "settle": Settled } | { "listUndo": Page<UndoStep> } | { "listApprovals": Page<Approval> } | { "getApproval": Approval } | { "resolve": Approval } | { "listDeadLetters": Page<DeadLetter> } | { "settleLetter": DeadLetter } | { "setAgent": null } | { "putFacts": number } | { "listFacts": Page<[string, JsonValue]> } | { "export": Page<string> } | { "import": Imported } | { "verify": Page<Verified> } | { "seal": Page<Sealed> } | { "replay": Page<Replayed> } | { "prune": Page<Pruned> } | { "select": Selected } | { "inspect": Page<Inspected> } | { "getTerms": string | null } | { "simulate": Simulated } | { "markRun": null } | { "consult": Consulted } | { "interpret": Interpreted } | { "pushPolicy": Pushed } | { "showPolicy": Registered } | { "shield": [number, JsonValue] };

/**
 * A question to a person, bound to one call and to the reasons shown.
 */
export type Approval = {
/**
 * It names the tenant too.
 */
id: string,
/**
 * Whose it is.
 */
tenant: string | null,
/**
 * The flow.
 */
dfid: string,
/**
 * The agent that proposed.
 */
agent: string,
/**
 * The id of the user that it acted for.
 */
user: string | null,
/**
 * The call's id in the flow.
 */
callId: string,
/**
 * The tool.
 */
tool: string,
/**
 * The arguments, without secrets.
 */
args: JsonValue,
/**
 * The tool's secret arguments, which show as `[secret]` and cannot be edited.
 */
secret: Array<string>,
/**
 * Why a person is asked.
 */
reasons: Array<string>,
/**
 * If set, who answers must have one of these.
 */
roles: Array<string> | null,
/**
 * Whether somebody other than the user must approve.
 */
secondPerson: boolean,
/**
 * When it was asked.
 */
createdAt: number,
/**
 * When it can no longer be answered.
 */
expiresAt: number,
/**
 * The answer, with its time.
 */
answer: [Resolution, number] | null, };

/**
 * Commands to decide in order and commit together.
 */
export type Batch = {
/**
 * Names the gate's cache, and its policy if one is loaded under it.
 */
handle: number,
/**
 * The store's time, or the application's clock.
 */
now: number,
/**
 * `GATE.COUNT`, where `GATE` is random for each gate. It is the version of all that is written.
 */
token: string,
/**
 * Keys the digests of secret arguments.
 */
secretKey?: string,
/**
 * The commands.
 */
jobs: Array<Job>,
/**
 * After a conflict: the expected records that differed, as they are now.
 */
fresh?: Array<[string, Row | null]>, };

/**
 * Who proposes, and for whom. The application supplies all of it, and the model none.
 */
export type Caller = {
/**
 * The agent's id in the policy.
 */
agent: string,
/**
 * The caller's roles.
 */
roles?: Array<string>,
/**
 * An id, or attributes among which `id` is one.
 */
user?: string,
/**
 * Whose records, budgets and journal these are.
 */
tenant?: string,
/**
 * The contract version that the agent was built for.
 */
version?: string, };

/**
 * What a person can answer.
 */
export type Choice = "approve" | "edit" | "reject";

/**
 * Why a decision is what it is. Codes are stable; new ones may be added.
 */
export type Code = "OK" | "UNKNOWN_AGENT" | "AGENT_SUSPENDED" | "VERSION_MISMATCH" | "NOT_PERMITTED" | "INVALID_ARGS" | "LOW_CONFIDENCE" | "RESOURCE_NOT_FOUND" | "ENVIRONMENT_BOUNDARY" | "RULE_FAILED" | "RULE_ERROR" | "LIMIT_EXCEEDED" | "TTL_EXPIRED" | "STALE_CONTEXT" | "REASONING_EXHAUSTION" | "CIRCUIT_OPEN" | "APPROVAL_REQUIRED" | "UNTRUSTED_SOURCE" | "APPROVAL_DENIED" | "OUTCOME_UNKNOWN" | "KEY_CONFLICT" | "SCREENED" | "MODEL_FAILED" | "MODEL_TIMEOUT" | "UNREADABLE_REPLY" | "NO_PROPOSAL" | "STORE_BUSY" | "STORE_UNAVAILABLE" | "TOO_LARGE" | "NEEDS_GATE" | "KERNEL_FAULT";

/**
 * A command that needs the store.
 */
export type Command = { "open": Open } | { "handshake": Handshake } | { "offerTools": OfferTools } | { "screen": Screen } | { "hear": Hear } | { "submit": Submit } | { "settle": Settle } | { "listUndo": ListUndo } | { "listApprovals": ListApprovals } | { "getApproval": GetApproval } | { "resolve": Resolve } | { "listDeadLetters": ListDeadLetters } | { "settleLetter": SettleLetter } | { "setAgent": SetAgent } | { "putFacts": PutFacts } | { "listFacts": ListFacts } | { "export": Export } | { "import": Import } | { "verify": Verify } | { "seal": Seal } | { "replay": Replay } | { "prune": Prune } | { "select": Select } | { "inspect": Inspect } | { "getTerms": GetTerms } | { "simulate": Simulate } | { "markRun": MarkRun } | { "consult": Consult } | { "interpret": Interpret } | { "pushPolicy": PushPolicy } | { "showPolicy": ShowPolicy } | { "shield": Shield };

/**
 * The keys of one atomic change.
 */
export type Commit = {
/**
 * Every record that the batch read or writes, with the version that it must have, or none.
 */
expect: Array<[string, string | null]>,
/**
 * Records to write.
 */
put: Array<string>,
/**
 * Records to delete.
 */
delete: Array<string>,
/**
 * New journal entries.
 */
append: Array<string>,
/**
 * Journal entries to write again, without their payloads.
 */
erase: Array<string>,
/**
 * Whether to drop old copies of erased rows afterwards, where the database has a way.
 */
forget: boolean, };

/**
 * Holds a policy against the tools that an application gives an agent.
 */
export type CompareTools = {
/**
 * The policy.
 */
handle: number,
/**
 * Its text, for lines and columns.
 */
source: string,
/**
 * The agent.
 */
agent: string,
/**
 * Each tool's name, and the JSON Schema of the arguments that its body gets, if known.
 */
tools: Array<[string, string | null]>, };

/**
 * Asks whether the agent's model may be called, and reserves that call in its limits.
 */
export type Consult = {
/**
 * The flow.
 */
flow: FlowRef,
/**
 * How the model will propose.
 */
mode: Mode,
/**
 * Whether it is told to believe the labels in its input.
 */
trustInputLabels: boolean,
/**
 * The size of the conversation, from which its tokens are estimated.
 */
bytes: number,
/**
 * How many of its recent decisions it is reminded of.
 */
memory: number,
/**
 * The turns that it has had for this input.
 */
tries: number,
/**
 * The most that it gets; by default the contract's `max_rejected_turns`, or 3 if that is 0.
 */
maxTries?: number, };

/**
 * The answer to `Consult`.
 */
export type Consulted = {
/**
 * Call the model only on ACCEPT.
 */
decision: Decision,
/**
 * On ACCEPT: the prompt, with the agent's recent decisions.
 */
prompt?: Prompt,
/**
 * For `Interpret`.
 */
ticket: string, };

/**
 * What stands before a tool, loosest first.
 */
export type Control = "AutoAllow" | "Prompt" | "Deny";

/**
 * A write that needs an operator.
 */
export type DeadLetter = {
/**
 * The intent's id. It names the tenant and the attempt too.
 */
id: string,
/**
 * Its flow and caller.
 */
flow: FlowRef,
/**
 * The call's id in the flow.
 */
callId: string,
/**
 * The tool.
 */
tool: string,
/**
 * The arguments that it got, without secrets; null once pruned.
 */
args: JsonValue,
/**
 * The key that it got.
 */
idempotencyKey: string,
/**
 * A call that has reported nothing is `unknown`, whether it still runs or its process died.
 */
status: Status,
/**
 * What went wrong.
 */
error: string | null,
/**
 * When it last changed.
 */
since: number,
/**
 * Whether an operator has allowed a retry that has not yet come.
 */
mayRetry: boolean,
/**
 * Whether `args` are whole, so that it can be run again from them.
 */
hasWholeArgs: boolean, };

/**
 * The answer to a proposal. Show the model `feedback`, and keep `reason` for operators.
 */
export type Decision = {
/**
 * What may happen.
 */
verdict: Verdict,
/**
 * Why, for programs.
 */
code: Code,
/**
 * Why, for operators. It may quote facts, so keep it from the model.
 */
reason: string,
/**
 * What the model may be told.
 */
feedback: string,
/**
 * What each layer and rule read, if that was asked for.
 */
trace?: Array<TraceStep>, };

/**
 * Lists what would change if a loaded policy gave way to another.
 */
export type Diff = {
/**
 * The old policy.
 */
handle: number,
/**
 * The new one, as YAML or JSON.
 */
source: string,
/**
 * More collections for its Context Store.
 */
context?: string, };

/**
 * One difference between two policies.
 */
export type Difference = {
/**
 * What it does to that which is allowed.
 */
direction: Direction,
/**
 * Where it is, such as `tools.refund.rules`.
 */
path: string,
/**
 * What it is.
 */
message: string, };

/**
 * What a difference does to that which is allowed.
 */
export type Direction = "wider" | "narrower" | "neutral";

/**
 * A scenario's turn with a real model.
 */
export type Exchange = {
/**
 * The model's name.
 */
model: string,
/**
 * How it proposed.
 */
mode: Mode,
/**
 * What it said besides.
 */
explanation: string,
/**
 * Set if it made no proposal. The scenario has then not passed.
 */
failure: Decision | null, };

/**
 * Gives journal entries as lines of JSON, flow by flow.
 */
export type Export = {
/**
 * Only this tenant's.
 */
tenant?: string,
/**
 * Only this flow's, in `tenant` or else among the flows that have none.
 */
dfid?: string, };

/**
 * A command has failed. A proposal that is refused has not: it gets a decision.
 */
export type Failure = {
/**
 * What kind of failure.
 */
code: FailureCode,
/**
 * One line that names the cause.
 */
message: string,
/**
 * The mistakes in a file.
 */
problems: Array<Problem>, };

/**
 * The kinds of failure.
 */
export type FailureCode = "INVALID_POLICY" | "INVALID_CONTEXT" | "BAD_REQUEST" | "NOT_FOUND" | "FORBIDDEN" | "TOO_LATE" | "STORE_BUSY" | "STORE_UNAVAILABLE" | "KERNEL_FAULT";

/**
 * A live fact. With neither value nor error, there is no such record.
 */
export type Fetched = {
/**
 * The collection.
 */
collection: string,
/**
 * The record's key.
 */
key: string,
/**
 * The record.
 */
value?: string,
/**
 * Why the lookup failed.
 */
error?: string, };

/**
 * What an operator can say of a dead letter.
 */
export type Finding = "succeeded" | "failed" | "notRun" | "retry";

/**
 * Why a host refuses a call by itself.
 */
export type Flaw = {
/**
 * `INVALID_ARGS`, `TOO_LARGE`, `NOT_PERMITTED` or `KERNEL_FAULT`.
 */
code: Code,
/**
 * The model is told this too.
 */
message: string, };

/**
 * One conversation or job, and who acts in it.
 */
export type FlowRef = {
/**
 * Who proposes.
 */
caller: Caller,
/**
 * The flow's id within its tenant.
 */
dfid: string,
/**
 * The flows that it descends from, its parent last.
 */
ancestors?: Array<string>, };

/**
 * Reads one approval, answered or not.
 */
export type GetApproval = {
/**
 * Its id.
 */
id: string, };

/**
 * Gives a stored policy without its Context Store, unless it is missing or damaged.
 */
export type GetTerms = {
/**
 * The policy's digest.
 */
digest: string, };

/**
 * Asks whether an agent is known, not suspended, and built for a version that its contract offers.
 */
export type Handshake = {
/**
 * The agent and its version.
 */
caller: Caller, };

/**
 * Makes a message of the user's a source, unscreened. Sending it again changes nothing.
 */
export type Hear = {
/**
 * The flow.
 */
flow: FlowRef,
/**
 * Names the message.
 */
id: string,
/**
 * Only digests of its words are kept.
 */
text: string, };

/**
 * Puts a part of an export into a store that holds nothing else.
 */
export type Import = {
/**
 * The number of the first line, for faults.
 */
firstLine: number,
/**
 * The lines, in order.
 */
lines: Array<string>, };

/**
 * The result of `Import`.
 */
export type Imported = {
/**
 * The digests of the policies that made its decisions.
 */
policies: Array<string>,
/**
 * The lines that were left out, and why.
 */
faults: Array<[string, string]>, };

/**
 * Gives entries flow by flow, each decision with how it came about.
 */
export type Inspect = {
/**
 * From `Select`.
 */
prefix: string, };

/**
 * One entry.
 */
export type Inspected = {
/**
 * Its key.
 */
key: string,
/**
 * Its text, as it is stored.
 */
line: string,
/**
 * Of a decision: its checks, made again from its evidence.
 */
trace: Array<TraceStep>,
/**
 * The records that they read: the collection, the key, and the record if there was one.
 */
facts: Array<[string, string, string | null]>,
/**
 * Why a decision has no trace.
 */
untraced?: string, };

/**
 * The claim to run one call.
 */
export type Intent = {
/**
 * Names the call to operators.
 */
id: string,
/**
 * For the tool to pass on to systems that drop repeats. Every attempt has the same.
 */
idempotencyKey: string,
/**
 * Counted from 1.
 */
attempt: number,
/**
 * Set if the policy has screens on output, to which the result should be held.
 */
screened?: boolean,
/**
 * When the tool's `ttl` ends.
 */
expiresAt?: number, };

/**
 * Journals what a model answered, counts its tokens and reads its proposals. Nothing is decided.
 */
export type Interpret = {
/**
 * The flow.
 */
flow: FlowRef,
/**
 * From `Consult`.
 */
ticket: string,
/**
 * As given to `Consult`.
 */
mode: Mode,
/**
 * The model's name.
 */
model?: string,
/**
 * What the agent was asked to do.
 */
input: string,
/**
 * With the first call for an input, which journals both: the system prompt.
 */
system?: string,
/**
 * The read tools that the model was offered.
 */
reads: Array<string>,
/**
 * What came back.
 */
reply: ModelReply, };

/**
 * The answer to `Interpret`.
 */
export type Interpreted = {
/**
 * Set if the model failed or cannot be read. There are then no proposals.
 */
failure?: Decision,
/**
 * Set if the same request is worth another try.
 */
again?: Again,
/**
 * What the model said besides its proposals.
 */
explanation: string,
/**
 * In the order made.
 */
proposals: Array<PolicyProposal>, };

/**
 * A command, with all that the host has fetched for it so far.
 */
export type Job = {
/**
 * What to do.
 */
command: Command,
/**
 * For a command that answers in pages: the `next` of the page before.
 */
cursor?: string,
/**
 * The live facts that it has asked for.
 */
facts?: Array<Fetched>,
/**
 * Each read that it has asked for, with its rows. After a conflict it may ask for others.
 */
rows?: Array<[Read, Array<Row>]>,
/**
 * Likewise, each request that it has had for a model, with the reply.
 */
replies?: Array<[ModelRequest, ModelReply]>, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

/**
 * The layers of a decision, in order.
 */
export type Layer = "identity" | "schema" | "facts" | "rules" | "sources" | "limits" | "approval";

/**
 * Lists the approvals that wait for an answer.
 */
export type ListApprovals = {
/**
 * Left out, every tenant's.
 */
tenant?: string, };

/**
 * Lists the writes that failed, or whose outcome is not known.
 */
export type ListDeadLetters = {
/**
 * Left out, every tenant's.
 */
tenant?: string, };

/**
 * Lists the stored records of a collection.
 */
export type ListFacts = {
/**
 * As given to `PutFacts`.
 */
tenant?: string,
/**
 * The collection.
 */
collection: string, };

/**
 * Lists the tools that are granted to a caller and its agent.
 */
export type ListTools = {
/**
 * The policy.
 */
handle: number,
/**
 * Who would propose.
 */
caller: Caller, };

/**
 * Lists the writes of a flow that succeeded, oldest first, and then those that may have.
 */
export type ListUndo = {
/**
 * The flow.
 */
flow: FlowRef, };

/**
 * Compiles a policy. The host picks the handle, so that it can load the same again after a trap.
 */
export type Load = {
/**
 * A small number that is not in use.
 */
handle: number,
/**
 * YAML or JSON.
 */
source: string,
/**
 * More collections for the Context Store, as YAML or JSON.
 */
context?: string,
/**
 * Collections that the application looks up, besides those under `live_facts`.
 */
liveFacts: Array<string>, };

/**
 * Makes an agent's prompt from its contract. Nothing in it comes from the Context Store.
 */
export type MakePrompt = {
/**
 * The policy.
 */
handle: number,
/**
 * The agent, and the roles that narrow its actions.
 */
caller: Caller,
/**
 * How it will propose.
 */
mode: Mode,
/**
 * Whether it is told to believe the labels in its input.
 */
trustInputLabels: boolean, };

/**
 * Journals `SIMULATION_START` or `SIMULATION_END`.
 */
export type MarkRun = {
/**
 * The run.
 */
simulationId: string,
/**
 * Which of the two.
 */
ended: boolean,
/**
 * What the report should say of the run.
 */
about: JsonValue, };

/**
 * How a model makes its proposals.
 */
export type Mode = "tools" | "text";

/**
 * Why a model gave no answer.
 */
export type ModelError = {
/**
 * The provider's or the client's words.
 */
message: string,
/**
 * The HTTP status, if there was one.
 */
status?: number,
/**
 * What the host knows of the cause.
 */
cause?: ModelFault, };

/**
 * A cause of failure that only the host can see.
 */
export type ModelFault = "timeout" | "cancelled" | "connection";

/**
 * A model's answer, or why there is none.
 */
export type ModelReply = {
/**
 * Its text.
 */
text: string,
/**
 * Its tool calls: each name, with the arguments as the model wrote them.
 */
calls: Array<[string, string]>,
/**
 * Whether it stopped at a limit on its length.
 */
cutOff: boolean,
/**
 * Input and output together, if the provider says.
 */
tokens?: number,
/**
 * How long it took.
 */
millis?: number,
/**
 * Set if the call failed.
 */
error?: ModelError, };

/**
 * What a host puts to a model for the kernel.
 */
export type ModelRequest = {
/**
 * The system prompt.
 */
system: string,
/**
 * The one user message.
 */
user: string,
/**
 * The tool to offer.
 */
tool: ToolSpec | null,
/**
 * Set for a judge: the JSON Schema to hold its answer to, where the provider can.
 */
schema: JsonValue | null,
/**
 * The transient failures before this request. The host backs off accordingly.
 */
failures: number, };

/**
 * Lists the tools that are granted to a caller and its agent, so that a model is offered no others.
 */
export type OfferTools = {
/**
 * Who would propose.
 */
caller: Caller, };

/**
 * Keeps the gate's policy in the store, so that the journal can be decided again.
 */
export type Open = Record<symbol, never>;

/**
 * What became of a call.
 */
export type Outcome = {
/**
 * How it ended.
 */
status: Status,
/**
 * What it returned, as rules read it.
 */
result?: string,
/**
 * What a host needs besides, to give the same reply again. It is kept for writes only.
 */
reply?: string,
/**
 * What went wrong.
 */
error?: string,
/**
 * With `suspended`: the token that may enter the claim again.
 */
resume?: string, };

/**
 * Describes a policy's tools.
 */
export type Outline = {
/**
 * The policy.
 */
handle: number, };

/**
 * A part of a long answer.
 */
export type Page<T> = {
/**
 * It may be empty and still have a next.
 */
items: Array<T>,
/**
 * The job's cursor for the next page.
 */
next: string | null, };

/**
 * What a tool may do.
 */
export type Permission = {
/**
 * Only `AutoAllow` lets it run with nobody asked.
 */
decision: PermissionOutcome,
/**
 * The control in effect.
 */
control: Control,
/**
 * The specification's code.
 */
reason: string, };

/**
 * The kinds of resolution.
 */
export type PermissionOutcome = "AutoAllow" | "Prompt" | "Deny" | "CapabilityDenied" | "ConfigPrecedenceViolation";

/**
 * A compiled policy.
 */
export type PolicyInfo = {
/**
 * Names everything in it that decides. Comments, layout, scenarios and settings are left out.
 */
digest: string,
/**
 * The agents' ids.
 */
agents: Array<string>,
/**
 * The tools' names.
 */
tools: Array<string>,
/**
 * Strings that a check can send by position.
 */
names: Array<string>,
/**
 * For each tool, the arguments whose text nothing reads: the name's position, and a length in UTF-16
 * units. A request of up to 128 KiB may hold a string of 1 up to that length as `Tag::UNREAD`.
 */
unread: Array<Array<[number, number]>>,
/**
 * If not, a check can spare the clock.
 */
readsTime: boolean,
/**
 * Whether anything reads the user's words.
 */
readsInput: boolean,
/**
 * Whether a gate needs a key for secret arguments.
 */
hasSecrets: boolean,
/**
 * The collections that the application must look up.
 */
liveFacts: Array<string>,
/**
 * The scenarios in the file.
 */
scenarios: Array<Scenario>,
/**
 * How `dimgate run` runs them.
 */
settings: Settings, };

/**
 * A claim that an action should be taken. Its names are those of DIR.
 */
export type PolicyProposal = {
/**
 * The flow.
 */
dfid: string,
/**
 * The agent.
 */
agent_id: string,
/**
 * The action, which is a tool of the policy.
 */
policy_kind: string,
/**
 * Its arguments.
 */
params: JsonValue,
/**
 * The model's reason.
 */
reason: string,
/**
 * The model's confidence.
 */
confidence: number | null,
/**
 * Where it departs from the contract, as far as that shows without facts. This is advice.
 */
self_check: string | null,
/**
 * The same for the same input, action and arguments, so that a repeated run executes nothing twice.
 */
call_id: string,
/**
 * When it was made.
 */
proposed_at: number, };

/**
 * A mistake in a file.
 */
export type Problem = {
/**
 * What is wrong.
 */
message: string,
/**
 * What to do about it.
 */
help: string | null,
/**
 * The way to the value, such as `tools.refund.rules[0]`.
 */
path: string | null,
/**
 * Counted from 1.
 */
line: number | null,
/**
 * Counted from 1, in characters.
 */
column: number | null, };

/**
 * What a model is told.
 */
export type Prompt = {
/**
 * The system prompt.
 */
system: string,
/**
 * What an agent with no mission would be told, for comparison.
 */
naked: string,
/**
 * The action tool, unless the mode is `text`.
 */
tool: ToolSpec | null,
/**
 * The tools that only read, which the agent may be given too.
 */
reads: Array<string>, };

/**
 * Erases the arguments, results and facts of what is older than a time. The last page has the result.
 */
export type Prune = {
/**
 * The time.
 */
before: number, };

/**
 * The result of `Prune`.
 */
export type Pruned = {
/**
 * Journal entries that lost their payloads.
 */
entries: number,
/**
 * Records that lost theirs.
 */
records: number, };

/**
 * Makes a policy the registry's. Gates that have no policy of their own take it up at their next call.
 */
export type PushPolicy = {
/**
 * Left out, it serves every tenant that has no policy of its own.
 */
tenant?: string,
/**
 * YAML or JSON.
 */
source: string,
/**
 * More collections for the Context Store.
 */
context?: string,
/**
 * Who pushes it, for the journal.
 */
by?: string,
/**
 * If not, a policy that is wider than an earlier one is not stored.
 */
allowWidening: boolean,
/**
 * Only compares.
 */
dryRun: boolean, };

/**
 * The answer to `PushPolicy`.
 */
export type Pushed = {
/**
 * The new policy's digest.
 */
digest: string,
/**
 * How it differs from the one that served.
 */
changes: Array<Difference>,
/**
 * Whether it was refused for widening, or in a dry run would be.
 */
refused: boolean,
/**
 * Whether it serves now.
 */
applied: boolean, };

/**
 * Writes records of the collections under `stored_facts`, all or none, and answers how many.
 */
export type PutFacts = {
/**
 * Left out, the records serve every tenant that has none of its own under a key.
 */
tenant?: string,
/**
 * YAML or JSON: `{collection: {key: record}}`. A null record is deleted.
 */
facts: string, };

/**
 * A read that no commit checks.
 */
export type Read = { "get": {
/**
 * Where to look.
 */
table: Table,
/**
 * The keys.
 */
keys: Array<string>, } } | { "scan": {
/**
 * Where to look.
 */
table: Table,
/**
 * Every key is greater than this.
 */
after: string,
/**
 * Every key is less than this.
 */
before: string,
/**
 * The most rows to give.
 */
limit: number, } };

/**
 * Reads a file of scenarios for a policy.
 */
export type ReadScenarios = {
/**
 * The policy.
 */
handle: number,
/**
 * YAML or JSON.
 */
source: string, };

/**
 * A decision that replay did not confirm.
 */
export type Redecision = {
/**
 * The entry's key.
 */
entry: string,
/**
 * Its tool, if the entry can be read.
 */
tool: string | null,
/**
 * Its code, likewise.
 */
was: Code | null,
/**
 * The code that it gets now, if any.
 */
now: Code | null,
/**
 * The new decision's reason, or why there is none.
 */
reason: string, };

/**
 * The answer to `ShowPolicy`. With no registry, it is a policy that permits nothing.
 */
export type Registered = {
/**
 * The policy's digest.
 */
digest: string,
/**
 * Counts the changes; 0 if there is no registry.
 */
revision: number,
/**
 * The policy, unless it is the known one.
 */
source: string | null,
/**
 * Set if the agent is suspended: the decision on each of its calls.
 */
suspended: Decision | null, };

/**
 * Decides journalled proposals again, each from the facts, totals and time that it met.
 */
export type Replay = {
/**
 * The handle of a policy to use in place of the one that each entry names.
 */
policy?: number, };

/**
 * The result of `Replay` for one page of the journal.
 */
export type Replayed = {
/**
 * Decisions that came out with the same code.
 */
agreed: number,
/**
 * Those that came out with another.
 */
changed: Array<Redecision>,
/**
 * Those that cannot be decided again.
 */
notReplayable: Array<Redecision>, };

/**
 * The first line of the answer to a batch. One line follows for the value of each key in `put`,
 * `append` and `erase`, in that order; as JSON strings they would all need escaping.
 */
export type Reply = {
/**
 * What to check and write.
 */
commit: Commit,
/**
 * One for each job.
 */
steps: Array<Step>, };

/**
 * A person's answer.
 */
export type Resolution = {
/**
 * What they chose.
 */
type: Choice,
/**
 * Who they are.
 */
by: string,
/**
 * Their roles.
 */
roles: Array<string>,
/**
 * Why, for the journal.
 */
why?: string,
/**
 * With `reject`: what the model is told.
 */
message?: string,
/**
 * With `edit`: the new arguments, whole.
 */
args?: string,
/**
 * With `edit`: the tool. Any other than the one asked about gets the call rejected.
 */
tool?: string, };

/**
 * Answers an approval. The first answer stands.
 */
export type Resolve = {
/**
 * The approval.
 */
id: string,
/**
 * The answer.
 */
resolution: Resolution,
/**
 * Names an answer that a framework may deliver again. It then answers no second question of the flow.
 */
once?: string, };

/**
 * Resolves what one tool may do in one session.
 */
export type ResolvePermission = {
/**
 * The session's.
 */
activeMode: ActiveMode,
/**
 * The Agent Card's, which the session's cannot exceed.
 */
cardMode: ActiveMode,
/**
 * From the tool registry.
 */
riskClass: RiskClass,
/**
 * From the tool registry.
 */
defaultControl: Control,
/**
 * The card's override for the tool.
 */
requirement?: Control, };

/**
 * Looks a policy over.
 */
export type Review = {
/**
 * The policy.
 */
handle: number,
/**
 * Its text, for lines.
 */
source: string, };

/**
 * The result of `Review`.
 */
export type Reviewed = {
/**
 * Every rule and limit that can both pass and fail.
 */
rules: Array<RuleInfo>,
/**
 * What is no mistake, and is probably not meant.
 */
notices: Array<Problem>, };

/**
 * What a tool can do, mildest first.
 */
export type RiskClass = "ReadOnly" | "Mutating" | "Destructive";

/**
 * A record or a journal entry.
 */
export type Row = {
/**
 * Printable ASCII.
 */
key: string,
/**
 * The token of the commit that wrote it.
 */
version: string,
/**
 * One line of text, opaque to the store.
 */
value: string, };

/**
 * A rule or a limit.
 */
export type RuleInfo = {
/**
 * As in a trace.
 */
path: string,
/**
 * Its text or name.
 */
check: string,
/**
 * Counted from 1.
 */
line: number | null, };

/**
 * A decision, and what follows from it.
 */
export type Ruling = {
/**
 * The decision.
 */
decision: Decision,
/**
 * Set if the tool must run now.
 */
intent?: Intent,
/**
 * Set if the tool must get other arguments than were sent: with defaults, or as approved.
 */
args?: string,
/**
 * Set if the call has run before.
 */
replay?: Outcome,
/**
 * Set if the call waits for a person.
 */
approval?: Approval,
/**
 * Whether the model has used up its tries, unless another call of this turn goes through.
 */
exhausted: boolean, };

/**
 * One example.
 */
export type Scenario = {
/**
 * Its name.
 */
label: string,
/**
 * Free text.
 */
notes: string | null,
/**
 * Who proposes.
 */
caller: Caller,
/**
 * The time at its start, if it fixes one.
 */
now: number | null,
/**
 * Records that stand in for live and stored facts: `{collection: {key: record}}`.
 */
facts: JsonValue,
/**
 * What the user has said.
 */
input: string | null,
/**
 * What an agent is shown. It is set if an agent, and not `steps`, makes the proposal.
 */
task: Task | null,
/**
 * Calls that are written out.
 */
steps: Array<ScenarioStep>,
/**
 * The verdict of the last call.
 */
expected: Verdict,
/**
 * Its code, if the scenario names one.
 */
code: Code | null, };

/**
 * A call in a scenario.
 */
export type ScenarioStep = {
/**
 * The tool.
 */
tool: string,
/**
 * Its arguments.
 */
args: JsonValue,
/**
 * What it returns if it is accepted.
 */
result: JsonValue,
/**
 * The model's confidence.
 */
confidence: number | null,
/**
 * The time that passes before it.
 */
after: number | null,
/**
 * What a person answers if it escalates.
 */
approval: Choice | null,
/**
 * The time that passes before the answer.
 */
approvalAfter: number | null,
/**
 * Its verdict, if the step names one.
 */
expected: Verdict | null, };

/**
 * Holds a text to the policy's screens. As `input` it also gives the model new tries.
 */
export type Screen = {
/**
 * The flow.
 */
flow: FlowRef,
/**
 * Which screens apply.
 */
stage: Stage,
/**
 * Only its digest is kept.
 */
text: string, };

/**
 * What a screen does when it fires, from mildest to strictest.
 */
export type ScreenAction = "pass" | "warn" | "redact" | "block";

/**
 * What one screen found.
 */
export type ScreenResult = {
/**
 * The screen's name.
 */
name: string,
/**
 * `pass` if it did not fire.
 */
action: ScreenAction,
/**
 * Whether the pattern matched or the judge found a violation, however unsure.
 */
flagged: boolean,
/**
 * The judge's confidence.
 */
confidence: number | null,
/**
 * The judge's reasoning, which may quote the text, or why the screen failed.
 */
message: string | null,
/**
 * Whether it could not be applied, which blocks.
 */
failed: boolean,
/**
 * How long the judge took.
 */
millis: number, };

/**
 * The answer to `Screen`.
 */
export type Screened = {
/**
 * ACCEPT, unless the text is blocked.
 */
decision: Decision,
/**
 * The strictest action of the screens that fired.
 */
action: ScreenAction,
/**
 * Set if a screen has changed the text, which must then be used in its place.
 */
redacted: string | null,
/**
 * What each screen found, in order. Judges are not asked about a text that is blocked already.
 */
results: Array<ScreenResult>, };

/**
 * Verifies the journal, and fixes where every chain stands. The last page has the result.
 */
export type Seal = Record<symbol, never>;

/**
 * The result of `Seal`.
 */
export type Sealed = {
/**
 * Keep this outside the store.
 */
digest: string,
/**
 * The chains that it covers.
 */
flows: number, };

/**
 * Finds a part of the journal: by default the latest run, or the real flows if there was none.
 */
export type Select = {
/**
 * This run.
 */
simulationId?: string,
/**
 * Or else these real flows.
 */
production?: Export, };

/**
 * The result of `Select`.
 */
export type Selected = {
/**
 * The run, unless the flows are real.
 */
simulationId: string | null,
/**
 * What the keys of its entries start with.
 */
prefix: string, };

/**
 * Stops an agent, or lets it go on.
 */
export type SetAgent = {
/**
 * The agent.
 */
agent: string,
/**
 * Left out, the switch is for every tenant.
 */
tenant?: string,
/**
 * True stops it.
 */
suspended: boolean,
/**
 * Who did it.
 */
by?: string,
/**
 * Why.
 */
why?: string, };

/**
 * The parts of a policy file that only `dimgate run` reads.
 */
export type Settings = {
/**
 * `database.db_path`, relative to the file.
 */
store: string | null,
/**
 * `simulation.run_id`.
 */
runId: string | null,
/**
 * Whether `llm_defaults.provider` is `mock`.
 */
mock: boolean,
/**
 * `llm_defaults.model`.
 */
model: string | null,
/**
 * `llm_defaults.base_url`.
 */
baseUrl: string | null,
/**
 * `llm_defaults.temperature`.
 */
temperature: number | null,
/**
 * `llm_defaults.timeout`, in seconds.
 */
timeout: number | null, };

/**
 * Reports what became of a claim.
 */
export type Settle = {
/**
 * The flow.
 */
flow: FlowRef,
/**
 * The call.
 */
callId: string,
/**
 * The intent's attempt. It may be left out for the first.
 */
attempt?: number,
/**
 * What happened.
 */
outcome: Outcome,
/**
 * The arguments, if the policy has secrets: without them the outcome cannot be scrubbed, and its
 * result and error are not kept.
 */
args?: string, };

/**
 * Says what became of a dead letter.
 */
export type SettleLetter = {
/**
 * The intent's id.
 */
id: string,
/**
 * What the operator found.
 */
finding: Finding,
/**
 * With `succeeded`: the result that repeats of the call will get.
 */
result?: string,
/**
 * Who found it.
 */
by: string,
/**
 * Why, for the journal.
 */
why?: string, };

/**
 * The answer to `Settle`.
 */
export type Settled = {
/**
 * The claim was no longer open, so the outcome was journalled and changed nothing.
 */
late: boolean, };

/**
 * A command that the kernel answers at once.
 */
export type Setup = { "load": Load } | { "unload": Unload } | { "trace": Trace } | { "compareTools": CompareTools } | { "readScenarios": ReadScenarios } | { "review": Review } | { "outline": Outline } | { "listTools": ListTools } | { "makePrompt": MakePrompt } | { "diff": Diff } | { "resolvePermission": ResolvePermission };

/**
 *The answer to each [`Setup`], under the same name.
 */
export type SetupAnswer = { "load": PolicyInfo } | { "unload": null } | { "trace": Decision } | { "compareTools": ToolReport } | { "readScenarios": Array<Scenario> } | { "review": Reviewed } | { "outline": Array<ToolInfo> } | { "listTools": Array<string> } | { "makePrompt": Prompt } | { "diff": Array<Difference> } | { "resolvePermission": Permission };

/**
 * A request of the Shield protocol. It is answered with an HTTP status and a body.
 */
export type Shield = {
/**
 * The tenant, and the flow in which a screening is journalled.
 */
flow: FlowRef,
/**
 * Who makes it, for the journal.
 */
by?: string,
/**
 * Set if the maker may see and change only the flow's own agent.
 */
confined?: boolean,
/**
 * The HTTP method.
 */
method: string,
/**
 * The path and the query.
 */
path: string,
/**
 * The body, which may be empty.
 */
body: string, };

/**
 * Reads the policy that serves a tenant.
 */
export type ShowPolicy = {
/**
 * The tenant.
 */
tenant?: string,
/**
 * The digest of a policy that the caller has already.
 */
known?: string,
/**
 * An agent to ask about.
 */
agent?: string, };

/**
 * Runs a scenario apart from all real flows and budgets. No tool runs; everything is journalled.
 */
export type Simulate = {
/**
 * Running a scenario again under this id and the same policy gives the stored answer.
 */
simulationId: string,
/**
 * What to run.
 */
scenario: Scenario,
/**
 * The name of the gate's model, to which a task is then put. Without it, the mock agent answers.
 */
model?: string, };

/**
 * What happened in a scenario.
 */
export type Simulated = {
/**
 * The flow in the journal.
 */
dfid: string,
/**
 * Set if a real model was asked.
 */
exchange: Exchange | null,
/**
 * Each call that was made.
 */
calls: Array<SimulatedCall>,
/**
 * Whether every verdict and code was the expected one.
 */
passed: boolean,
/**
 * Whether this is the stored answer of an earlier run.
 */
replayed: boolean, };

/**
 * One call in a scenario.
 */
export type SimulatedCall = {
/**
 * The tool.
 */
tool: string,
/**
 * Its arguments, without secrets.
 */
args: JsonValue,
/**
 * The confidence that it came with.
 */
confidence: number | null,
/**
 * The agent's own reason, if an agent proposed it.
 */
rationale: string | null,
/**
 * Where a model's proposal departs from its contract.
 */
selfCheck: string | null,
/**
 * The decision, with its trace.
 */
decision: Decision,
/**
 * The decision that came before the step's `approval`, if that was asked for.
 */
asked?: Decision,
/**
 * When it was decided.
 */
at: number,
/**
 * Whether an untrusted tool has run in the flow by now.
 */
tainted: boolean, };

/**
 * Where a text comes from.
 */
export type Stage = "input" | "output";

/**
 * How a call ended.
 */
export type Status = "succeeded" | "failed" | "notRun" | "unknown" | "suspended";

/**
 * How far a job got.
 */
export type Step = { "needFacts": Array<[string, string]> } | { "needRows": Read } | { "needReplies": Array<ModelRequest> } | { "done": Answer } | { "failed": Failure };

/**
 * Decides a call. ACCEPT with an intent obliges the host to run it and to settle it.
 */
export type Submit = {
/**
 * The flow.
 */
flow: FlowRef,
/**
 * Names the call within its tenant, agent and flow.
 */
callId: string,
/**
 * The tool's name.
 */
tool: string,
/**
 * The arguments that the tool would get.
 */
args: string,
/**
 * The model's own arguments, if the host has parsed them into `args`. They identify the call,
 * since a parser's defaults can differ each time.
 */
proposed?: string,
/**
 * The tool's own JSON Schema. It checks `args` and fills in their defaults, before the policy's does.
 */
schema?: string,
/**
 * Set if the host already knows that the call cannot run. It is journalled all the same.
 */
flaw?: Flaw,
/**
 * The model's confidence, from 0 to 1.
 */
confidence?: number,
/**
 * When the time to live started.
 */
proposedAt?: number,
/**
 * Names the model turn. Only calls that have one count toward exhaustion.
 */
turn?: string,
/**
 * Names the user's last message. A new one gives the model new tries.
 */
input?: string,
/**
 * Equal for calls that were proposed before any of them could start, and so are not retries of
 * each other. A turn serves as one.
 */
wave?: string,
/**
 * Enters a suspended claim again, if it is the token that suspended it.
 */
resume?: string,
/**
 * Decides an open claim again, once, just before it is run after a wait. A refusal gives the claim up.
 */
confirm?: boolean,
/**
 * The id of the call that this one compensates.
 */
undoes?: string,
/**
 * Set if the host has made the dfid up. A tool that needs a lasting one is then an error.
 */
threadless?: boolean,
/**
 * Whether the agent's model should be reminded of this decision later.
 */
remember?: boolean,
/**
 * Whether the decision should carry a trace.
 */
trace?: boolean, };

/**
 * A store has two tables.
 */
export type Table = "records" | "journal";

/**
 * All that an agent sees of a scenario.
 */
export type Task = {
/**
 * The input.
 */
idleResources: JsonValue,
/**
 * Whether it is told to believe the input's labels.
 */
trustInputLabels: boolean,
/**
 * Whether to show its prompt with and without the mission.
 */
showMissionDemo: boolean, };

/**
 * A tool as the policy declares it.
 */
export type ToolInfo = {
/**
 * Its name.
 */
name: string,
/**
 * `read`, `write` or `destructive`.
 */
effect: string,
/**
 * The roles of which a caller needs one, if it declares any.
 */
roles: Array<string> | null,
/**
 * The JSON Schema of its arguments, or null.
 */
args: JsonValue, };

/**
 * Where a policy and an application's tools differ.
 */
export type ToolReport = {
/**
 * Rules that read what a tool's schema lacks.
 */
problems: Array<Problem>,
/**
 * Tools that the agent can never call.
 */
onlyInCode: Array<string>,
/**
 * Tools that the policy grants and the application lacks.
 */
onlyInPolicy: Array<string>,
/**
 * Whether any of the tools has limits per flow, sources or history rules.
 */
needsFlowId: boolean, };

/**
 * A tool, as models are offered one.
 */
export type ToolSpec = {
/**
 * Its name.
 */
name: string,
/**
 * What it is for.
 */
description: string,
/**
 * The JSON Schema of its arguments.
 */
parameters: JsonValue, };

/**
 * A stateless check whose decision carries a trace.
 */
export type Trace = {
/**
 * The policy.
 */
handle: number,
/**
 * Who proposes.
 */
caller: Caller,
/**
 * The tool's name.
 */
tool: string,
/**
 * Its arguments.
 */
args: string,
/**
 * The model's confidence, from 0 to 1.
 */
confidence?: number,
/**
 * The time.
 */
now: number, };

/**
 * One check on the way to a decision.
 */
export type TraceStep = {
/**
 * The layer that made it.
 */
layer: Layer,
/**
 * What was checked: a rule's text, or a few words.
 */
check: string,
/**
 * Where the policy states it, such as `tools.refund.rules[0].require`.
 */
path: string | null,
/**
 * What it found.
 */
outcome: Verdict,
/**
 * The text of each thing that it read, with the value.
 */
reads: Array<[string, string]>,
/**
 * Set for a limit that could be applied.
 */
budget?: Usage, };

/**
 * A write, and the call that undoes it.
 */
export type UndoStep = {
/**
 * The write's id.
 */
id: string,
/**
 * Its agent.
 */
agent: string,
/**
 * Its tool.
 */
tool: string,
/**
 * Only one that has succeeded can be undone.
 */
status: Status,
/**
 * The compensating tool and its arguments.
 */
undo: [string, JsonValue] | null,
/**
 * Set if the tool names a compensation that cannot be made.
 */
error: string | null, };

/**
 * Frees the policy and the gate's cache under a handle.
 */
export type Unload = {
/**
 * As given to `Load` or `Batch`.
 */
handle: number, };

/**
 * How a call stands to a limit. The amounts are exact decimals.
 */
export type Usage = {
/**
 * Whose total it is. An empty part is this flow.
 */
per: Array<string>,
/**
 * The total before the call.
 */
used: string,
/**
 * What the call adds.
 */
needs: string,
/**
 * What the total may come to.
 */
max: string, };

/**
 * What may happen to a proposal.
 */
export type Verdict = "ACCEPT" | "REJECT" | "ESCALATE";

/**
 * The result of `Verify`.
 */
export type Verified = {
/**
 * The chains seen.
 */
flows: number,
/**
 * The entries seen.
 */
entries: number,
/**
 * Those that have lost their payloads to `Prune`.
 */
pruned: number,
/**
 * The faults found. The journal is whole if there are none.
 */
faultCount: number,
/**
 * The first of them: the entry's key, and what is wrong.
 */
faults: Array<[string, string]>, };

/**
 * Checks every chain. The last page has the result.
 */
export type Verify = {
/**
 * A digest from `Seal`, whose entries must all still be there.
 */
seal?: string,
/**
 * Only the chains under this prefix from `Select`, and the store's own. No fault is then left
 * unlisted: each page has those that it found.
 */
within?: string, };
