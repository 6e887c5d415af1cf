import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { MCPAdapter } from "@langchain/mcp-adapters";
import { call, entries, scratch, told, world } from "../kit.mjs";

test("tools from an MCP server on stdio are gated like any other", async (t) => {
  const ledger = join(scratch(t), "refunds");
  const hooked = [];
  const args = [fileURLToPath(new URL("mcp-server.mjs", import.meta.url)), ledger];
  const adapter = new MCPAdapter({
    servers: { shop: { command: process.execPath, args } },
    prefixToolNameWithServerName: false,
    beforeToolCall: ({ name, args }) => void (name === "refund" && hooked.push(args.amount)),
  });
  t.after(() => adapter.close());
  const tools = Object.fromEntries((await adapter.listTools()).map((tool) => [tool.name, tool]));
  const rules = {
    verify: { effect: "read" },
    refund: {
      effect: "destructive",
      unattended_if: "args.amount <= 500",
      rules: [{ reject_if: "args.force" }, { require: "flow.calls('verify').exists(c, c.result.ok)" }],
    },
  };
  const refund = (amount) => call("refund", { amount, force: false });
  for (const entry of entries) {
    await t.test(entry.name, async () => {
      writeFileSync(ledger, "");
      hooked.length = 0;
      const script = [
        [refund(1), call("verify", { id: "c-4" })],
        [call("refund", { amount: 2 }), refund("3"), refund(13), refund(4), refund(900)],
      ];
      const { start, resume, gate } = await world(entry, { rules, tools, script });
      await start();
      const [early, , defaulted, mistyped] = told(await resume({ type: "approve" }));
      assert.deepEqual([early, defaulted, mistyped], ["RULE_FAILED", "RULE_FAILED", "INVALID_ARGS"]);
      assert.equal(readFileSync(ledger, "utf8"), "4\n900\n");
      assert.deepEqual(hooked, [13, 4, 900]);
      assert.deepEqual(
        (await gate.deadLetters.list()).map(({ status, args }) => [status, args.amount]),
        [["failed", 13]],
      );
    });
  }
});
