// Tells the model what became of its turn. It hears each decision's feedback, and never its reason.

import type { BaseMessage } from "@langchain/core/messages";
import { messages } from "../intercept/peers.js";
import { type Decision, type Mode, PROPOSAL_TOOL } from "../protocol.js";
import type { Heard } from "./consultation.js";

const { AIMessage, HumanMessage, ToolMessage } = messages;
const AGAIN = "Propose something else, or nothing.";

/** The turn's message and its answers. `decisions` are those of its proposals, in order. */
export function feedbackOn(
  mode: Mode,
  { message, raw, failure, proposals }: Heard,
  decisions: Decision[],
): BaseMessage[] {
  if (failure) return [new AIMessage(raw || "…"), fromGate(`${failure.feedback} Try again.`)];
  const verdicts = decisions.map(
    ({ verdict, code, feedback }, index) =>
      `${proposals[index]?.policy_kind}: ${verdict === "ACCEPT" ? "ACCEPT. Do not propose it again." : `${verdict} (${code}). ${feedback} ${AGAIN}`}`,
  );
  const calls = message?.tool_calls ?? [];
  if (mode === "text" || !message || calls.length === 0)
    return [new AIMessage(raw), fromGate(verdicts.join("\n"))];
  // Providers want an answer to every call, also to a read that the proposal kept from running.
  const answers = calls.map(({ id = "", name }) => {
    const content = (name === PROPOSAL_TOOL && verdicts.shift()) || "It did not run.";
    return new ToolMessage({ tool_call_id: id, name, content });
  });
  return [message, ...answers];
}

/** It may quote the model, so it is marked as not the user's words. */
function fromGate(content: string): BaseMessage {
  return new HumanMessage({ content, additional_kwargs: { lc_source: "dimgate" } });
}
