// A server on loopback that speaks Ollama's /api/chat.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * `answer` gets each request's body and its number. It gives text, `{ content, calls, reason }`,
 * `{ status, error }`, "drop" to end the connection, or nothing to hang.
 */
export async function standIn(t, answer) {
  const [requests, ended] = [[], []];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    ended.push(once(response, "close"));
    const given = answer(body, requests.push(body) - 1);
    if (given === undefined) return;
    if (given === "drop") return request.socket.destroy();
    const {
      status = 200,
      error,
      content = "",
      calls,
      reason = "stop",
    } = typeof given === "string" ? { content: given } : given;
    const tool_calls = calls?.map(([name, args]) => ({ function: { name, arguments: args } }));
    const message = { role: "assistant", content, tool_calls };
    const chat = {
      model: body.model,
      message,
      done: true,
      done_reason: reason,
      prompt_eval_count: 300,
      eval_count: 50,
    };
    response
      .writeHead(status, { "content-type": "application/json" })
      .end(`${JSON.stringify(error ? { error } : chat)}\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { baseUrl: `http://127.0.0.1:${server.address().port}`, requests, ended };
}

export const proposalOf = (resource_id, action = "TERMINATE") => ({
  action,
  resource_id,
  reason: "It is idle.",
  confidence: 0.9,
});

export const proposing = (...proposals) => ({
  calls: proposals.map((proposal) => ["Submit_Policy_Proposal", proposal]),
});

export const NO_TOOLS = { status: 400, error: "gemma3:4b does not support tools" };
