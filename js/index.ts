export type { Caller, Proposal } from "./check.js";
export { DimgateError, NotRunError, ToolFailedError, WideningError } from "./errors.js";
export { type CheckedExport, checkExport } from "./export.js";
export type { FactSource, Lookup } from "./facts.js";
export type {
  Call,
  Compensated,
  Executor,
  Flow,
  FlowOptions,
  Intent,
  Outcome,
  Ran,
  Screening,
  Submitted,
} from "./flow.js";
export { createGate, type Gate, type GateOptions, runScenarios } from "./gate.js";
export type { Answer, Finding, PushOptions } from "./operator.js";
export { loadPolicy, type Policy, type PolicyOptions, parsePolicy, type Source } from "./policy.js";
export type {
  Approval,
  Code,
  DeadLetter,
  Decision,
  Difference,
  FailureCode,
  Problem,
  Replayed,
  Row,
  Scenario,
  ScenarioStep,
  Simulated,
  SimulatedCall,
  Table,
  ToolInfo,
  TraceStep,
  Usage,
  Verdict,
  Verified,
} from "./protocol.js";
export { moduleSha256 } from "./runtime.js";
export { MemoryStore } from "./store/memory.js";
export type { Change, Fresh, Store } from "./store/store.js";
