// An MCP server on stdio, whose refunds go to the file that it is given.

import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const text = (text) => [{ type: "text", text }];

serveStdio(() => {
  const server = new McpServer({ name: "shop", version: "1.0.0" });
  server.registerTool(
    "verify",
    { inputSchema: z.object({ id: z.string() }), outputSchema: z.object({ ok: z.boolean() }) },
    ({ id }) => ({ content: text("checked"), structuredContent: { ok: id === "c-4" } }),
  );
  server.registerTool(
    "refund",
    { inputSchema: z.object({ amount: z.number(), force: z.boolean().default(true) }) },
    ({ amount }) => {
      if (amount === 13) return { isError: true, content: text("declined") };
      appendFileSync(process.argv[2], `${amount}\n`);
      return { content: text("refunded") };
    },
  );
  return server;
});
