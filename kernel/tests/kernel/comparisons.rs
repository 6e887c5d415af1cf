use crate::Loaded;

fn mistakes(rule: &str) -> Vec<String> {
    let source = format!(
        "agent: {{ agent_id: a, contract: {{ allowed_policy_types: [t], frozen: yes, envs: [prod], others: [QA] }} }}
context_store:
  numbers: [1, 2]
  records: [{{ id: a }}]
  empty: []
  orders: {{ o1: {{ status: open, held: 'no', owner: null }} }}
tools:
  t:
    args:
      $defs: {{ Env: {{ enum: [PROD, DEV] }} }}
      properties:
        id: {{ type: string }}
        n: {{ type: integer }}
        force: {{ type: boolean }}
        env: {{ anyOf: [{{ $ref: '#/$defs/Env' }}, {{ type: 'null' }}] }}
        either: {{ anyOf: [{{ type: string }}, {{ type: number }}] }}
        tags: {{ type: array, items: {{ type: string }} }}
        counts: {{ type: object, additionalProperties: {{ type: number }} }}
        any: {{}}
    let: {{ order: 'orders[args.id]' }}
    rules:
      - require: size(contract) > 0 && contract != {{}}
      - reject_if: \"{rule}\""
    );
    let problems = Loaded::try_new(&source).err().unwrap_or_default();
    problems.into_iter().map(|problem| format!("{} | {}", problem.message, problem.help.unwrap_or_default())).collect()
}

#[test]
fn a_test_that_can_never_match_is_a_mistake() {
    for (rule, expected) in [
        ("args.id in numbers", "a string with a number"),
        ("args.id in records", "a string with a list or map"),
        ("role in numbers", "a string with a number"),
        ("contract.frozen == true", "a string with a boolean"),
        ("order.held == true", "a string with a boolean"),
        ("args.force == 'true'", "a boolean with a string"),
        ("args.id != 42", "a string with a number"),
        ("args.tags.exists(t, t == 1)", "a string with a number"),
        ("1 in args.tags", "a number with a string"),
        ("args.env == 'prod'", "did you mean `PROD`?"),
        ("args.env in ['prod', 'stg']", "is the same for every call"),
        ("args.env in contract.envs", "did you mean `PROD`?"),
        ("0 < args.any < 5", "a < b && b < c"),
        ("500", "never true or false"),
        ("args.force && args.n", "never true or false"),
        ("user == 'bob'", "write `user.id`"),
        ("args.any == user", "write `user.id`"),
    ] {
        let found = mistakes(rule);
        assert!(matches!(found.as_slice(), [only] if only.contains(expected)), "{rule}: {found:?}");
    }
}

#[test]
fn a_test_that_could_match_is_none() {
    for rule in [
        "args.id != null && args.env == null && args.env == 'PROD'",
        "args.either == 1 || args.either == 'a' || args.any == 1",
        "order.status == 'frozen' || order.owner == args.id || order.later == 1",
        "args.id in empty || args.n in orders || args.env in contract.others",
        "args.counts.exists(k, k == 'a') || orders.exists(k, k == args.id)",
        "orders.filter(k, true) == [] || args.id in orders.filter(k, true)",
        "records.exists(r, r.id == args.id) || 'id' in user || role in orders",
        "(args.n > 1) == args.force",
    ] {
        assert_eq!(mistakes(rule), [""; 0], "{rule}");
    }
}
