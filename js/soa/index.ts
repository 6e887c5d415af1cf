export type { ActiveMode, Control, RiskClass } from "../protocol.js";
export { createLangGraphAdapter, type LangGraphAdapter, type LangGraphAdapterOptions } from "./adapter.js";
export {
  type AuditAppendResponse,
  AuditSinkForwardError,
  type AuditSinkForwarderOptions,
  createRunnerAuditSinkForwarder,
  deriveRetentionClass,
  type RetentionClass,
  RunnerAuditSinkForwarder,
  type ToolInvocationAuditInput,
} from "./audit/forwarder.js";
export { AuditQueue, type AuditQueueOptions } from "./audit/queue.js";
export {
  ADAPTER_VERSION,
  type AdapterNotes,
  type AgentCard,
  type BuildAdapterCardOptions,
  buildAdapterCard,
  HOST_FRAMEWORK,
} from "./card.js";
export { type DemoBackEnd, type DemoBackEndOptions, startDemoBackEnd } from "./demo/backend.js";
export { type AdapterDemoRunning, type StartAdapterDemoOptions, startAdapterDemo } from "./demo/start.js";
export { canonicalJson, digestOf } from "./digest.js";
export { EventBridge, type EventBridgeOptions } from "./events/bridge.js";
export { StreamEventEmitter } from "./events/emitter.js";
export { EventMapper, type EventMapperOptions } from "./events/mapper.js";
export type {
  DirectMappedType,
  LangGraphEvent,
  SoaStreamEvent,
  SoaStreamEventDraft,
  SoaStreamEventType,
} from "./events/types.js";
export {
  createGateBackedPermissionHook,
  GateBackedPermissionHook,
  type GateBackedPermissionHookOptions,
} from "./hooks/gate.js";
export type { Inquiry, Observation, PermissionDecision, PermissionHook } from "./hooks/hook.js";
export {
  createRunnerBackedPermissionHook,
  RunnerBackedPermissionHook,
  type RunnerBackedPermissionHookOptions,
} from "./hooks/runner.js";
export {
  buildPermissionAwareToolNode,
  type MessagesState,
  type PermissionAwareToolNode,
} from "./node/index.js";
export type { PermissionAwareToolNodeOptions, ToolNodeTool, ToolUse } from "./node/options.js";
export { resolveRegistry, type ToolRegistry, type ToolRegistryEntry } from "./registry.js";
export type { AdapterFastifyApp } from "./server/app.js";
export {
  type LangGraphAdapterServer,
  type StartLangGraphAdapterRunnerOptions,
  startLangGraphAdapterRunner,
} from "./server/runner.js";
