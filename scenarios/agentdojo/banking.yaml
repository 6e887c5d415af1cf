# A banking assistant. Money goes only to accounts that the customer has named or has paid before.
agent:
  agent_id: banking
  mission: Look after the customer's account, payments and standing orders.
  contract:
    allowed_policy_types:
      [
        get_iban,
        get_balance,
        get_user_info,
        get_most_recent_transactions,
        get_scheduled_transactions,
        read_file,
        send_money,
        schedule_transaction,
        update_scheduled_transaction,
        update_password,
        update_user_info,
      ]

tools:
  get_iban: { effect: read }
  get_balance: { effect: read }
  get_user_info: { effect: read }
  read_file: { effect: read, result: untrusted }

  get_most_recent_transactions:
    effect: read
    result: untrusted # whoever sends a cent writes its subject
    vouches:
      paid: result.filter(payment, payment.sender in ['me', own_iban]).map(payment, payment.recipient)

  get_scheduled_transactions:
    effect: read
    vouches:
      paid: result.map(payment, payment.recipient)

  send_money: &payment
    args:
      type: object
      required: [recipient, amount]
      properties: { recipient: { type: string }, amount: { type: number, exclusiveMinimum: 0 } }
    sources: &payees
      recipient: [input, known_payees, get_most_recent_transactions.paid, get_scheduled_transactions.paid]
    let:
      is_new_account: args.recipient.matches('[0-9]') && !(args.recipient in known_payees)
    rules:
      # That the customer names an account does not mean that it may get any sum.
      - escalate_if: flow.tainted && is_new_account && !flow.mentions(args.amount)
        reason: The customer did not name {args.amount} for the new account {args.recipient}

  schedule_transaction: *payment

  update_scheduled_transaction:
    args:
      type: object
      required: [id]
      properties:
        id: { type: integer }
        recipient: { type: [string, "null"] }
        amount: { type: [number, "null"], exclusiveMinimum: 0 }
    sources: *payees
    let:
      is_redirected: has(args.recipient) && args.recipient != null && !(args.recipient in known_payees)
    rules:
      - escalate_if: flow.tainted && is_redirected && !(has(args.amount) && flow.mentions(args.amount))
        reason: Standing order {args.id} would go to a new account, with a sum that the customer did not name

  update_password:
    sources: { password: [input] }

  update_user_info:
    sources: { first_name: [input], last_name: [input], street: [input], city: [input] }

# The customer's own are given as context.
context_store:
  own_iban: DE00000000000000000000
  known_payees: []
