// The node, a hook, the audit queue, the mapper and the card, put together.

import { knownOptions } from "../errors.js";
import { isSameJson } from "../json.js";
import { type AuditSinkForwarderOptions, RunnerAuditSinkForwarder } from "./audit/forwarder.js";
import { AuditQueue, type AuditQueueOptions } from "./audit/queue.js";
import { type AgentCard, type BuildAdapterCardOptions, buildAdapterCard } from "./card.js";
import { EventMapper } from "./events/mapper.js";
import { GateBackedPermissionHook, type GateBackedPermissionHookOptions } from "./hooks/gate.js";
import { RunnerBackedPermissionHook, type RunnerBackedPermissionHookOptions } from "./hooks/runner.js";
import { buildPermissionAwareToolNode, type PermissionAwareToolNode } from "./node/index.js";
import type { ToolNodeTool, ToolUseHooks } from "./node/options.js";
import { badOption } from "./options.js";
import { checkModes } from "./registry.js";

export interface LangGraphAdapterOptions extends ToolUseHooks {
  tools: ToolNodeTool[];
  /** With a `gate`, calls are decided locally, under the card's `permissions`. */
  permission: RunnerBackedPermissionHookOptions | GateBackedPermissionHookOptions;
  /** The queue's store is by default the gate's, if there is one. */
  audit: AuditSinkForwarderOptions & Omit<AuditQueueOptions, "sink">;
  card: BuildAdapterCardOptions;
}

export interface LangGraphAdapter {
  toolNode: PermissionAwareToolNode;
  eventMapper: EventMapper;
  permissionHook: RunnerBackedPermissionHook | GateBackedPermissionHook;
  auditSink: RunnerAuditSinkForwarder;
  /** The node appends to it for every tool that runs. */
  auditQueue: AuditQueue;
  agentCard: AgentCard;
  /** Tries to deliver the audit rows that wait, and closes a store that the queue opened. */
  close(): Promise<void>;
}

export function createLangGraphAdapter(options: LangGraphAdapterOptions): LangGraphAdapter {
  for (const part of ["tools", "permission", "audit", "card"] as const)
    if (!options?.[part]) throw badOption(`\`${part}\` is required`);
  knownOptions(options, ["tools", "permission", "audit", "card", "preToolUse", "postToolUse"]);
  const { tools, permission, audit, preToolUse, postToolUse } = options;
  const [{ activeMode }, { sessionId, registry }] = [audit, permission];
  const agentCard = buildAdapterCard(options.card);
  const { permissions } = agentCard;
  checkModes(activeMode, permissions?.activeMode ?? activeMode);

  const isLocal = "gate" in permission;
  if (isLocal && permission.activeMode !== activeMode)
    throw badOption("`permission` and `audit` must have the same `activeMode`");
  if (isLocal && permissions && permission.permissions && !isSameJson(permissions, permission.permissions))
    throw badOption("`permission.permissions` differs from the card's; leave it out");
  const hook = isLocal
    ? new GateBackedPermissionHook({ ...permission, permissions: permissions ?? permission.permissions })
    : new RunnerBackedPermissionHook(permission);
  const eventMapper = new EventMapper({ card: agentCard, registry, activeMode });
  const sink = new RunnerAuditSinkForwarder(audit);
  const gate = isLocal ? permission.gate : permission.prompts?.gate;
  const queue = new AuditQueue({ ...audit, sink, store: audit.store ?? gate?.internals.driver.store });
  const stages = { hook, preToolUse, postToolUse, audit: { sessionId, queue } };
  return {
    toolNode: buildPermissionAwareToolNode({ tools, ...stages, activeMode, handler: permissions?.handler }),
    eventMapper,
    permissionHook: hook,
    auditSink: sink,
    auditQueue: queue,
    agentCard,
    close: () => queue.close(),
  };
}
