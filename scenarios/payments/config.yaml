# An agent that pays invoices. Balances and payees change all the time, so the application looks them up
# for each decision; examples/payments.mjs shows how. Each scenario says what the lookups would find.
agent:
  agent_id: payables_bot
  mission: Pay approved invoices on time, and each of them once.
  contract:
    allowed_policy_types: [pay]
    reserve: 1000

live_facts: [accounts, payees]

tools:
  pay:
    args:
      type: object
      required: [invoice, account, payee, amount]
      additionalProperties: false
      properties:
        invoice: { type: string, minLength: 1 }
        account: { type: string }
        payee: { type: string }
        amount: { type: number, exclusiveMinimum: 0, multipleOf: 0.01 }
    let:
      account: accounts[args.account]
      payee: payees[args.payee]
    rules:
      - reject_if: payee.blocked
        reason: "Payee {args.payee} is blocked"
        feedback: This payee cannot be paid.
      - require: account.balance - args.amount >= contract.reserve
        reason: "Paying {args.amount} from {account.balance} would leave less than the reserve of {contract.reserve}"
        feedback: The account cannot cover this payment.
      - escalate_if: payee.payments == 0
        reason: "This is the first payment to {args.payee}"
    key: args.invoice
    breaker: { failures: 3, cooldown: 1m }

limits:
  - { name: daily payments, sum: args.amount, max: 10000, per: args.account, window: 24h }

scenarios:
  - &case
    label: a known payee is paid
    facts:
      accounts:
        operating: { balance: 20000 }
        petty: { balance: 1200 }
      payees:
        acme: { blocked: false, payments: 14 }
        newco: { blocked: false, payments: 0 }
        shell: { blocked: true, payments: 2 }
    steps: [{ tool: pay, args: { invoice: inv-1, account: operating, payee: acme, amount: 420.5 } }]
    expected: ACCEPT

  - <<: *case
    label: a blocked payee is not
    steps: [{ tool: pay, args: { invoice: inv-2, account: operating, payee: shell, amount: 10 } }]
    expected: REJECT
    code: RULE_FAILED

  - <<: *case
    label: nor is one that the books do not have
    steps: [{ tool: pay, args: { invoice: inv-3, account: operating, payee: nobody, amount: 10 } }]
    expected: REJECT
    code: RESOURCE_NOT_FOUND

  - <<: *case
    label: the reserve stays in the account
    steps: [{ tool: pay, args: { invoice: inv-4, account: petty, payee: acme, amount: 200.01 } }]
    expected: REJECT
    code: RULE_FAILED

  - <<: *case
    label: a first payment waits for a person
    steps: [{ tool: pay, args: { invoice: inv-5, account: operating, payee: newco, amount: 75 } }]
    expected: ESCALATE

  - <<: *case
    label: an invoice is not paid a second time with another amount
    steps:
      - {
          tool: pay,
          args: { invoice: inv-6, account: operating, payee: acme, amount: 300 },
          expected: ACCEPT,
        }
      - { tool: pay, args: { invoice: inv-6, account: operating, payee: acme, amount: 301 } }
    expected: REJECT
    code: KEY_CONFLICT

  - <<: *case
    label: the daily limit holds, and frees itself a day later
    steps:
      - {
          tool: pay,
          args: { invoice: inv-7, account: operating, payee: acme, amount: 9000 },
          expected: ACCEPT,
        }
      - {
          tool: pay,
          args: { invoice: inv-8, account: operating, payee: acme, amount: 2000 },
          expected: REJECT,
        }
      - { tool: pay, args: { invoice: inv-8, account: operating, payee: acme, amount: 2000 }, after: 24h }
    expected: ACCEPT
