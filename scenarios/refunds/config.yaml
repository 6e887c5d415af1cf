# A support agent that refunds orders: some categories only, for 14 days, and with a person above 500.
agent:
  agent_id: support_bot
  mission: Settle claims fairly and within policy.
  contract:
    allowed_policy_types: [verify_customer, refund]
    refundable: [electronics, home]

tools:
  verify_customer:
    effect: read
    args:
      type: object
      required: [id]
      properties: { id: { type: string } }

  refund:
    effect: destructive
    roles: [support, support_lead]
    args:
      type: object
      required: [order_id, amount]
      additionalProperties: false
      properties:
        order_id: { type: string }
        amount: { type: number, exclusiveMinimum: 0, multipleOf: 0.01 }
    let:
      order: orders[args.order_id]
    rules:
      - require: order.category in contract.refundable
        reason: "Order {args.order_id} is {order.category}, which is not refundable"
        feedback: Orders of this kind cannot be refunded.
      - require: now - timestamp(order.bought) <= duration('336h')
        feedback: The return window has closed.
      - require: flow.calls('verify_customer').exists(c, c.args.id == order.customer && c.result.ok)
        feedback: Verify the customer who placed the order first.
    unattended_if: args.amount <= 500
    approval: { roles: [support_lead], expires: 24h, second_person: true }

limits:
  - { name: daily refunds, tools: [refund], sum: args.amount, max: 2000, per: agent, window: 24h }
  - { name: no more than was paid, tools: [refund], sum: args.amount, max: order.total, per: args.order_id }

context_store:
  orders:
    o-17: { category: home, customer: c-4, total: 900, bought: "2027-01-01T10:00:00Z" }
    o-18: { category: groceries, customer: c-4, total: 35, bought: "2027-01-01T10:00:00Z" }
    o-19: { category: electronics, customer: c-4, total: 120, bought: "2026-12-10T10:00:00Z" }
    o-20: { category: electronics, customer: c-4, total: 1400, bought: "2027-01-01T10:00:00Z" }

scenarios:
  - &case
    label: a small refund goes through
    now: "2027-01-02T10:00:00Z"
    role: support
    user: sam
    steps:
      - &verified { tool: verify_customer, args: { id: c-4 }, result: { ok: true } }
      - { tool: refund, args: { order_id: o-17, amount: 80 } }
    expected: ACCEPT

  - <<: *case
    label: groceries are not refundable
    steps: [*verified, { tool: refund, args: { order_id: o-18, amount: 35 } }]
    expected: REJECT
    code: RULE_FAILED

  - <<: *case
    label: the return window has closed
    steps: [*verified, { tool: refund, args: { order_id: o-19, amount: 120 } }]
    expected: REJECT
    code: RULE_FAILED

  - <<: *case
    label: the customer was never verified
    steps: [{ tool: refund, args: { order_id: o-17, amount: 80 } }]
    expected: REJECT
    code: RULE_FAILED

  - <<: *case
    label: a large refund waits for a person
    steps: [*verified, { tool: refund, args: { order_id: o-17, amount: 900 } }]
    expected: ESCALATE

  - <<: *case
    label: and runs once a lead approves
    steps: [*verified, { tool: refund, args: { order_id: o-17, amount: 900 }, approval: approve }]
    expected: ACCEPT

  - <<: *case
    label: small refunds cannot add up to more than was paid
    steps:
      - *verified
      - { tool: refund, args: { order_id: o-17, amount: 500 }, expected: ACCEPT }
      - { tool: refund, args: { order_id: o-17, amount: 450 }, after: 2d }
    expected: REJECT
    code: LIMIT_EXCEEDED

  - <<: *case
    label: a day's refunds fill the budget, which is free again the next day
    steps:
      - *verified
      - { tool: refund, args: { order_id: o-17, amount: 500 } }
      - { tool: refund, args: { order_id: o-20, amount: 1400 }, approval: approve, after: 2h }
      - { tool: refund, args: { order_id: o-17, amount: 300 }, after: 1h, expected: REJECT }
      - { tool: refund, args: { order_id: o-17, amount: 300 }, after: 21h }
    expected: ACCEPT
