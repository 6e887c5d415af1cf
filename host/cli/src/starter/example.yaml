agent:
  agent_id: AGENT
  mission: Settle refunds fairly and within policy.
  contract:
    allowed_policy_types: [look_up_order, refund] # no other tool is permitted
    refundable: [electronics, home] # any other key is a value for rules to read

tools:
  look_up_order:
    effect: read # may run again
    args: # JSON Schema
      type: object
      required: [order_id]
      properties:
        order_id: { type: string }

  refund:
    effect: destructive # runs at most once, and waits for a person…
    unattended_if: args.amount <= 100 # …unless this holds
    args:
      type: object
      required: [order_id, amount]
      properties:
        order_id: { type: string }
        amount: { type: number, exclusiveMinimum: 0 }
    let:
      order: orders[args.order_id] # a record that is missing rejects the call
    rules: # CEL: require, reject_if or escalate_if
      - require: order.category in contract.refundable
        reason: "Order {args.order_id} is {order.category}" # for operators; it may quote facts
        feedback: This order cannot be refunded. # for the model

limits: # kept in the gate's store, across calls and processes
  - name: no more than was paid
    tools: [refund]
    sum: args.amount
    max: order.total
    per: args.order_id

# What is really true. The model never sees it. To look records up in your own systems, add
# `live_facts: [orders]` and give the gate a function; these records then serve the scenarios only.
context_store:
  orders:
    o-1: { category: home, total: 150 }
    o-2: { category: food, total: 20 }

scenarios: # `dimgate check` runs these
  - label: a small refund needs nobody
    call: { tool: refund, args: { order_id: o-1, amount: 40 } }
    expected: ACCEPT
  - label: a large refund waits for a person
    call: { tool: refund, args: { order_id: o-1, amount: 120 } }
    expected: ESCALATE
  - label: food is not refunded
    call: { tool: refund, args: { order_id: o-2, amount: 5 } }
    expected: REJECT
  - label: two refunds cannot add up to more than was paid
    steps:
      - { tool: refund, args: { order_id: o-1, amount: 90 }, expected: ACCEPT }
      - { tool: refund, args: { order_id: o-1, amount: 80 } }
    expected: REJECT
    code: LIMIT_EXCEEDED
