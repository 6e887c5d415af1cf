// Questions and answers in the shapes of LangChain's own approval middleware.

import { DimgateError } from "../errors.js";
import type { Gate } from "../gate.js";
import type { Intercepted } from "../intercept/index.js";
import type { Args } from "../intercept/tool.js";
import { isRecord } from "../json.js";
import { type Answer, resolutionOf } from "../operator.js";
import type { Approval } from "../protocol.js";
import { sha256 } from "../sha256.js";
import { fitEdit } from "./edit.js";

/** The value of the interrupt that a gate raises. */
export interface ApprovalRequest {
  actionRequests: {
    name: string;
    args: Args;
    /** Why a person is asked. It may quote facts. */
    description: string;
    approvalId: string;
    toolCallId?: string;
    /** Why the last answer was not taken. */
    problem?: string;
  }[];
  reviewConfigs: { actionName: string; allowedDecisions: ("approve" | "edit" | "reject")[] }[];
}

/** The application vouches for `by` and `role`. */
export interface Reviewer {
  by?: string;
  role?: string | readonly string[];
}

export type ApprovalDecision = Reviewer & { approvalId?: string; why?: string } & (
    | { type: "approve" }
    | { type: "edit"; editedAction: { name?: string; args: Args } }
    | { type: "reject"; message?: string }
  );

/** What to resume with: a decision for each request, in order, or decisions that name their `approvalId`. */
export type ApprovalResponse = ApprovalDecision | (Reviewer & { decisions: ApprovalDecision[] });

export class Question {
  constructor(
    readonly approval: Approval,
    readonly position: number,
    readonly toolCallId: string | undefined,
    readonly problem: string | undefined,
  ) {}
}

/** A resume value, and the approvals that it answers. */
export interface Delivery {
  shown: { key: string; id: string }[];
  value: unknown;
  /** Set if it names no interrupt: the outermost task, to which LangGraph will deliver it again. */
  bareIn: string | undefined;
  /** Whether it is bare, and was already there before the question. */
  isRepeat: boolean;
}

export function requestFor(questions: Question[]): ApprovalRequest {
  return {
    actionRequests: questions.map(({ approval, toolCallId, problem }) => ({
      name: approval.tool,
      args: approval.args as Args,
      description: approval.reasons.join("\n"),
      approvalId: approval.id,
      ...(toolCallId && { toolCallId }),
      ...(problem && { problem }),
    })),
    reviewConfigs: questions.map(({ approval }) => ({
      actionName: approval.tool,
      allowedDecisions: ["approve", "edit", "reject"],
    })),
  };
}

const REPEAT =
  "this answer may be an earlier one, delivered again; add its `approvalId`, or resume by the interrupt's id";

/**
 * Stores the answer that a delivery has for a call, or says why it cannot. It throws only if the gate
 * fails, since LangGraph would replay a bad answer that threw for ever.
 */
export async function deliver(
  gate: Gate,
  dfid: string,
  call: Intercepted,
  delivery: Delivery,
): Promise<string | undefined> {
  const position = delivery.shown.findIndex(({ key }) => key === call.key);
  const id = delivery.shown[position]?.id;
  if (id === undefined) return undefined;
  try {
    const decision = decisionAt(position, delivery);
    if (!decision) return undefined;
    const approval = await gate.approvals.get(id);
    if (approval.answer || approval.dfid !== dfid || approval.callId !== call.key) return undefined;
    const isNamed = decision.approvalId !== undefined;
    if (delivery.isRepeat && !isNamed) return REPEAT;
    const resolution = resolutionOf(await answerOf(decision, approval, call));
    const once =
      isNamed || !delivery.bareIn
        ? undefined
        : await sha256(JSON.stringify([delivery.bareIn, position, resolution]));
    await gate.internals.driver.ask("resolve", { id, resolution, once });
    return undefined;
  } catch (error) {
    if (!(error instanceof DimgateError) || error.code.startsWith("STORE_")) throw error;
    return error.code === "TOO_LATE" ? `${error.message}; ${REPEAT}` : error.message;
  }
}

function decisionAt(position: number, { value, shown }: Delivery): Args | undefined {
  if (!isRecord(value)) refuse("an answer must be a decision, or `{ decisions }`");
  const decisions = value.decisions ?? [value];
  if (!Array.isArray(decisions) || !decisions.every(isRecord))
    refuse("`decisions` must be a list of objects");
  const areNamed = decisions.some(({ approvalId }) => approvalId !== undefined);
  if (!areNamed && decisions.length !== shown.length)
    refuse(`there must be ${shown.length} decisions, in order, or each must name its \`approvalId\``);
  const [decision, second] = decisions.filter(({ approvalId }, index) =>
    areNamed ? approvalId === shown[position]?.id : index === position,
  );
  if (second) refuse("two decisions name this approval");
  return decision && { by: value.by, role: value.role, ...decision };
}

async function answerOf(decision: Args, approval: Approval, call: Intercepted): Promise<Answer> {
  const { type } = decision;
  const by = textIn("by", decision.by);
  if (by === undefined && approval.secondPerson && type !== "reject")
    refuse("a second person must approve, so the decision needs a `by`");
  const who = {
    by: by ?? "anonymous",
    role: [decision.role].flat().flatMap((role) => textIn("role", role) ?? []),
    why: textIn("why", decision.why),
  };
  if (type === "approve") return { ...who, type };
  // The built-in `respond` answers in the tool's place. Here that too is a call that did not run.
  if (type === "reject" || type === "respond")
    return { ...who, type: "reject", message: textIn("message", decision.message) };
  if (type !== "edit") refuse("a decision's `type` must be `approve`, `edit` or `reject`");
  const action = decision.editedAction ?? decision.edited_action ?? decision;
  if (!isRecord(action) || !isRecord(action.args)) refuse("an edit needs `editedAction: { name, args }`");
  const tool = textIn("name", action.name ?? action.tool) ?? approval.tool;
  if (tool !== approval.tool) return { ...who, type, tool, args: action.args };
  const { args, flaw } = await fitEdit(call, approval.args as Args, action.args);
  return flaw ? refuse(flaw.message) : { ...who, type, args };
}

function textIn(name: string, value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  return typeof value === "string" ? value.toWellFormed() : refuse(`\`${name}\` must be a string`);
}

function refuse(why: string): never {
  throw new DimgateError("BAD_REQUEST", why);
}
