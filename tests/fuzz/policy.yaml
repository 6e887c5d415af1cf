# One of everything, for the targets that fuzz what is sent to a policy.
agent:
  agent_id: a
  mission: Keep the shop running.
  contract: { allowed_policy_types: [look_up, scale, pay, unpay, mail, log_in], version: 1.2.0, most: 5 }

live_facts: [accounts]
stored_facts: [payees]

tools:
  look_up: { effect: read, result: untrusted, vouches: { address: result.email } }
  scale:
    roles: [ops]
    args:
      required: [count]
      properties:
        {
          id: true,
          count: { type: integer },
          note: { type: string, maxLength: 9 },
          tags: { uniqueItems: true },
        }
    let: { order: "orders[args.id]" }
    rules:
      - { require: args.count <= contract.most, reason: "{args.count} for {role}" }
      - escalate_if: order.total > 100 && user.id != 'sam'
  pay:
    effect: destructive
    args: { properties: { amount: { type: number }, invoice: true, to: true, rush: { default: false } } }
    rules:
      - reject_if: args.to in accounts || args.to in payees && payees[args.to].blocked
      - reject_if: flow.calls('look_up').exists(call, call.result.frozen)
    unattended_if: args.amount <= 50
    approval: { roles: [lead], expires: 1h }
    key: args.invoice
    ttl: 10m
    breaker: { failures: 2, cooldown: 1m }
    compensate: { tool: unpay, args: { receipt: result.receipt } }
  unpay: { idempotent: true }
  mail: { sources: { to: [input, contacts, look_up.address], body: { links: [input] } } }
  log_in: { secret: [password] }

limits:
  - { name: daily, tools: [pay], sum: args.amount, max: 200, per: [agent, args.to], window: 24h }
  - { name: calls, max: 9, per: flow }
  - { name: tokens, model: tokens, max: 100000, window: 1h }

screens:
  - { name: cards, stage: output, action: redact, pattern: '\b\d{4}\b' }
  - { name: legal, action: redact, prompt: The user asks for legal advice. }

context_store:
  contacts: [kim@example.com]
  orders: { o-1: { total: 900 } }

scenarios:
  - label: a payment waits
    input: Pay acme.
    steps:
      - { tool: look_up, args: {}, result: { frozen: false, email: lee@example.com } }
      - {
          tool: pay,
          args: { amount: 80, invoice: i, to: acme },
          after: 1h,
          approval: approve,
          approval_after: 1m,
        }
    expected: ACCEPT
  - {
      label: an agent proposes,
      idle_resources: { instances: [{ id: o-1, idle_hours: 72 }] },
      expected: REJECT,
    }
