export { WideningError } from "../errors.js";
export { ShieldClient, type ShieldOptions } from "./client.js";
export type { CustomPolicies, CustomPolicy, PolicyFields, Validation } from "./policies.js";
export type { AuditFinding, Matrix, Synced, SyncOptions, ToolOptions } from "./registry.js";
export type { Screening, Session, SessionOptions } from "./session.js";
export { ShieldError } from "./transport.js";
