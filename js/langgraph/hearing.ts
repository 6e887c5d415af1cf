// Tells the kernel what the user has said, so that it can vouch for arguments.

import type { BaseMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { Flow } from "../flow.js";
import type { Gate } from "../gate.js";
import { isFromUser, nameOf } from "../intercept/calls.js";
import { itemsOf, type Reply } from "../intercept/replies.js";
import { isRecord } from "../json.js";

/** A thread that is forgotten is told again, which changes nothing. */
const REMEMBERED_THREADS = 10_000;

interface Said {
  id: string;
  text: string;
}

export class Hearing {
  /** Each thread's newest message that the kernel has. */
  readonly #newest = new Map<string, Said>();

  /** None if nothing reads the user's words. The registry's policy may come to. */
  static of(gate: Gate): Hearing | undefined {
    return (gate.internals.policy?.info.readsInput ?? true) ? new Hearing() : undefined;
  }

  async catchUp(flow: Flow, history: BaseMessage[], config: RunnableConfig): Promise<void> {
    if (isInsideTool(config)) return;
    const thread = JSON.stringify([flow.reference.caller.tenant, flow.dfid]);
    const [known, unheard] = [this.#newest.get(thread), [] as Said[]];
    for (let index = history.length - 1; index >= 0; index--) {
      const message = history[index];
      if (!message || !isUsersOwn(message)) continue;
      const said = { id: nameOf(history, index) ?? "", text: typedText(message) };
      if (said.id === known?.id && said.text === known.text) break;
      unheard.push(said);
    }
    const [newest] = unheard;
    if (!newest) return;
    await Promise.all(unheard.reverse().map(({ id, text }) => flow.hear(id, text)));
    if (this.#newest.size >= REMEMBERED_THREADS) this.#newest.clear();
    this.#newest.set(thread, newest);
  }
}

/** A tool's `Command` can add human messages, which are not the user's. */
export function markAsFromTool(reply: Reply): void {
  for (const message of itemsOf(reply)) {
    if (!isRecord(message)) continue;
    if (!isFromUser(message) && !["user", "human"].includes(String(message.role ?? message.type))) continue;
    const additional_kwargs = { lc_source: "tool", ...(message.additional_kwargs as object) };
    // A checkpointer saves `lc_kwargs`.
    for (const holder of [message, message.lc_kwargs ?? {}]) Object.assign(holder, { additional_kwargs });
  }
}

/** There, the "human" message is what another model wrote for its sub-agent. */
function isInsideTool({ configurable }: RunnableConfig): boolean {
  return (
    configurable?.idempotencyKey !== undefined ||
    /(^|\|)tools:[^|]*\|/.test(configurable?.checkpoint_ns ?? "")
  );
}

/** LangChain's middleware marks the human messages that it makes, such as a summary of tool results. */
function isUsersOwn(message: BaseMessage): boolean {
  return isFromUser(message) && message.additional_kwargs?.lc_source === undefined;
}

/** An attached file is not the user's own words. */
function typedText({ content }: BaseMessage): string {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const typed = blocks.filter((block) => block?.type === "text" && !("source_type" in block));
  return typed
    .map((block) => block.text)
    .join("\n")
    .toWellFormed();
}
