export type { ApprovalDecision, ApprovalRequest, ApprovalResponse } from "./approval.js";
export type { CallerConfig, GuardOptions } from "./guard.js";
export { type GateMiddleware, gateMiddleware } from "./middleware.js";
export { type GatedToolNodeOptions, gatedToolNode } from "./node.js";
export type { Refusal } from "./refusal.js";
