// Holds what a tool tells the model to the policy's screens on output.

import type { ToolMessage } from "@langchain/core/messages";
import type { Flow } from "../flow.js";
import { isFromTool } from "../intercept/calls.js";
import { itemsOf, type Reply } from "../intercept/replies.js";
import type { Outcome } from "../protocol.js";

const MEDIA = ["image", "image_url", "audio", "video", "file"];

type Change = "redacted" | "withheld" | undefined;

/** Changes the reply's messages in place, and says how. */
export async function screenReply(flow: Flow, reply: Reply): Promise<Change> {
  const messages = itemsOf(reply).filter(isFromTool);
  const changes = await Promise.all(messages.map((message) => screenMessage(flow, message)));
  return changes.includes("withheld") ? "withheld" : changes.find(Boolean);
}

/** An exception can quote what a result may not hold. */
export async function screenFailure(flow: Flow, outcome: Outcome): Promise<Outcome> {
  const { text, code } = await flow.screen(outcome.error ?? "", "output");
  return { ...outcome, error: text ?? `the error is withheld (${code})` };
}

async function screenMessage(flow: Flow, message: ToolMessage): Promise<Change> {
  const blocks =
    typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
  const media = blocks.filter((block) => MEDIA.includes(block?.type));
  const said = blocks
    .filter((block) => !media.includes(block))
    .map((block) => (block?.type === "text" ? block.text : JSON.stringify(block)))
    .join("\n");
  const { text, code } = await flow.screen(said, "output");
  if (text === said.toWellFormed()) return undefined;
  const withheld = `The tool \`${message.name}\` ran, but its result is withheld (${code}). Do not call it again for this.`;
  const content =
    text === undefined || media.length === 0 ? (text ?? withheld) : [{ type: "text", text }, ...media];
  // An artifact holds the same data. A checkpointer saves `lc_kwargs`.
  const fields = { content, artifact: undefined, ...(text === undefined && { status: "error" }) };
  for (const holder of [message, message.lc_kwargs]) Object.assign(holder, fields);
  return text === undefined ? "withheld" : "redacted";
}
