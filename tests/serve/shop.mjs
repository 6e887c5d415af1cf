// The policy and the requests that the server's tests share.

export const CHECK = "/v1/shield/tool/check";
export const REGISTRY = "/v1/agents/registry";
export const CUSTOM = "/v1/tenant/me/policies/custom";

export const shop = {
  agents: [
    { agent_id: "clerk", contract: { allowed_policy_types: ["look", "refund", "pay", "wipe"] } },
    { agent_id: "other", contract: { allowed_policy_types: ["look", "wipe"] } },
  ],
  tools: {
    look: { effect: "read" },
    refund: {
      roles: ["support", "équipe"],
      args: { type: "object", required: ["amount"], properties: { amount: { type: "number" } } },
      rules: [
        {
          require: "args.amount <= caps.refund.most",
          reason: "the cap is {caps.refund.most}",
          feedback: "Too much.",
        },
        { reject_if: "tenant == 'closed'" },
        { reject_if: "args.amount == 13 && user.id != 'lucky'" },
      ],
    },
    pay: {},
    wipe: { effect: "destructive", approval: { roles: ["lead"] } },
  },
  limits: [{ name: "daily", tools: ["pay"], sum: "args.amount", max: 100, window: "24h" }],
  context_store: { caps: { refund: { most: 7319 } } },
};

export const look = { agent_key: "clerk", tool_name: "look" };
export const cards = { name: "cards", description: "Cards.", pattern: "\\d{16}", action: "block" };

export const call = (tool, args = {}, rest = {}) => ({
  agent: "clerk",
  dfid: "flow",
  callId: crypto.randomUUID(),
  tool,
  args,
  ...rest,
});

export const codeOf = ({ body }) => body.code ?? body.guardrail_results[0].details.code;
