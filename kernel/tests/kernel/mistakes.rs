use crate::Loaded;

const HEAD: &str = "agent: { agent_id: a, contract: { allowed_policy_types: [refund] } }\n";

/// Each problem as `LINE:COLUMN message | help`.
#[cfg(test)]
fn problems(source: &str) -> Vec<String> {
    let problems = Loaded::try_new(source).err().unwrap_or_else(|| panic!("this loads: {source}"));
    let place = |number: Option<usize>| number.map_or("?".into(), |number| number.to_string());
    problems
        .into_iter()
        .map(|p| format!("{}:{} {} | {}", place(p.line), place(p.column), p.message, p.help.unwrap_or_default()))
        .collect()
}

#[test]
fn all_mistakes_are_reported_together_with_place_and_suggestion() {
    let source = "\
agent:
  agent_id: a
  contract:
    allowed_policy_types: [refund]
    alowed_environments: [DEV]
tools:
  refund:
    effect: destrutive
    args:
      properties: { amount: { type: number, maximun: 5 } }
    rules:
      - require: args.ammount < 5
      - reject-if: args.amount < 0
      - require: >
          args.amount > 0 &&
          order.total > args.amount
        reason: \"Over {contract.limt}\"
context_store:
  orders: {}
";
    assert_eq!(
        problems(source),
        [
            "5:5 no rule reads the contract value `alowed_environments` | did you mean `allowed_environments`?",
            "8:13 unknown value `destrutive` | did you mean `destructive`?",
            "10:45 `maximun` is not a keyword that dimgate enforces | did you mean `maximum`?",
            "12:23 the arguments of `refund` have no `ammount` | did you mean `amount`?",
            "13:9 unknown key `reject-if` | did you mean `reject_if`?",
            "16:11 unknown name `order` | did you mean `orders`?",
            "17:33 no contract has the value `limt` | expected one of `allowed_policy_types`, `alowed_environments`",
        ]
    );
}

#[test]
fn nothing_looks_like_a_control_without_being_one() {
    for (tool, expected) in [
        ("{ rules: [{ require: 'true', require: 'false' }] }", "the key `require` stands twice"),
        ("{ rules: [{ require: 'true', reject_if: 'true' }] }", "a rule has one test"),
        ("{ rules: [{ reason: why }] }", "the rule has no test"),
        ("{ rules: [{ require: ! has(args.x) }] }", "YAML reads `!` as a tag"),
        ("{ rules: [{ require: args.a = 1 }] }", "compare with `==`"),
        ("{ rules: [{ require: args.a and args.b }] }", "write `&&`"),
        ("{ rules: [{ require: args.a.startswith('x') }] }", "did you mean `startsWith`?"),
        ("{ rules: [{ require: args.a < duration('2 weeks') }] }", "expected a duration, found `2 weeks`"),
        ("{ rules: [{ require: args.a.matches('(') }] }", "the pattern does not compile"),
        ("{ rules: [{ require: flow.calls('refnd').size() == 0 }] }", "did you mean `refund`?"),
        ("{ rules: [{ require: \"flow.calls('refund').all(c, c.reslt.ok)\" }] }", "did you mean `result`?"),
        (
            "{ args: { properties: { l: { items: { properties: { qty: {} } } } } }, rules: [{ require: 'args.l.all(i, i.qyt > 0)' }] }",
            "did you mean `qty`?",
        ),
        (
            "{ args: { properties: { o: { properties: { id: {} } } } }, let: { o: args.o }, rules: [{ require: has(o.ib) }] }",
            "did you mean `id`?",
        ),
        ("{ args: { amount: { type: number } } }", "argument names go under `properties`"),
        ("{ args: { unevaluatedProperties: false } }", "is not a keyword that dimgate enforces"),
        ("{ args: { format: credit-card } }", "the format `credit-card` is not enforced"),
        ("{ args: { then: {} } }", "`then` does nothing without `if`"),
        ("{ args: { $ref: 'https://example.org/s' } }", "leads nowhere"),
        ("{ rules: [{ require: now.getHours('Europe/Berlin') > 8 }] }", "named time zones are not supported"),
        ("{ let: { a: b, b: a } }", "depends on itself"),
        ("{ let: { args: '1' } }", "rules already read `args`"),
        ("{ args: { type: object, id: { type: string } } }", "argument names go under `properties`"),
        ("{ args: { type: string, maximum: 5 } }", "`maximum` does nothing"),
        ("{ args: { type: number, format: date } }", "`format` does nothing"),
        ("{ args: { format: emial, pattern: a } }", "did you mean `email`?"),
        ("{ args: { properties: { n: { minimum: 1, default: 0 } } } }", "the default does not fit"),
        ("{ args: }", "`args` holds nothing"),
        ("{ resource: id }", "`resource` does nothing here"),
        ("{ let: { r: role } }", "a caller may have several roles"),
        ("{ rules: [{ reject_if: role.startsWith('x') }] }", "a caller may have several roles"),
        ("{ roles: admin }", "expected a list for `roles`"),
        ("{ roles: }", "expected a list for `roles`, found nothing"),
        ("{ unattended_if: 'true' }", "add `effect: destructive`"),
        ("{ approval: { roles: [lead] } }", "nothing escalates"),
        ("{ effect: read, key: args.id }", "a read may always run again"),
        ("{ ttl: 30 }", "expected a duration"),
        ("{ compensate: refnud }", "did you mean `refund`?"),
        (
            "{ secret: [pin], let: { p: args.pin + '' }, rules: [{ require: 'true', reason: '{p}' }] }",
            "would store or show a secret",
        ),
    ] {
        let found = problems(&format!("{HEAD}tools:\n  refund: {tool}\n"));
        assert!(
            matches!(found.as_slice(), [only] if only.starts_with("3:") && only.contains(expected)),
            "{tool}: {found:?}"
        );
    }
}

#[test]
fn mistakes_outside_a_tool() {
    for (rest, expected) in [
        ("tools: { refnud: { roles: [] } }", "did you mean `refnud`?"),
        ("limit: []", "did you mean `limits`?"),
        ("limits: [{ name: n, tools: [refunds], max: 1 }]", "did you mean `refund`?"),
        ("limits: [{ name: n }]", "`max` is missing"),
        ("limits: [{ name: n, max: 1, per: agnt }]", "did you mean `agent`?"),
        ("context_store: { ids: [9007199254740993] }", "past 2^53"),
        ("context_store: { zips: [01234] }", "`01234` could be a number or text"),
        ("live_facts: [o]\ntools: { refund: { rules: [{ require: size(o) > 0 }] } }", "fetched one record at a time"),
        ("agents: [{ agent_id: a }]", "two agents have the id `a`"),
        ("agents: [{ agent_id: b, contract: { role: executor } }]", "did you mean `EXECUTOR`?"),
        ("scenarios: [{ label: l, call: { tool: refund }, expected: ACEPT }]", "did you mean `ACCEPT`?"),
        ("context_store: { phones: [+15551234567] }", "could be a number or text"),
        ("context_store: { names: [“bob”] }", "straight quotes"),
        ("context_store: { names: [a, \u{a0}bob] }", "a no-break space"),
        ("llm_defaults: { temperature: '0.2' }", "found the text `0.2`"),
        ("scenarios: [{ label: l, call: { tool: refnud }, expected: REJECT }]", "did you mean `refund`?"),
        ("scenarios: [{ label: l, agent: b, call: { tool: refund }, expected: REJECT }]", "unknown agent `b`"),
        ("---\ntools: {}", "second document"),
        ("tools:\n\u{a0}\u{a0}refund: {}", "a no-break space"),
        ("tools:\n  refund:\u{a0}x\n  other: {}", "a no-break space"),
        ("tools: [unclosed", "not valid YAML or JSON"),
    ] {
        let found = problems(&format!("{HEAD}{rest}\n"));
        assert!(
            matches!(found.as_slice(), [only] if !only.contains("?:") && only.contains(expected)),
            "{rest}: {found:?}"
        );
    }
}

#[test]
fn allowed_environments_need_an_argument_to_read() {
    let policy = |tool: &str| {
        format!(
            "agent: {{ agent_id: a, contract: {{ allowed_environments: [DEV] }} }}\ntools: {{ t: {{ roles: [r], {tool} }} }}"
        )
    };
    assert!(problems(&policy("args: { properties: { id: {} } }"))[0].contains("`t` has no argument `resource_id`"));
    Loaded::new(&policy("args: { properties: { id: {} } }, resource: id"));
    Loaded::new(&policy("args: { properties: { id: {} } }, resource: none"));
}

#[test]
fn json_has_lines_and_columns_too() {
    let found = problems(
        "{\n\t\"agent\": {\"agent_id\": \"a\"},\n\t\"tools\": {\"t\": {\"rules\": [{\"require\": \"\\\"x\\\" == argz\"}]}}\n}",
    );
    assert_eq!(found, ["3:50 unknown name `argz` | did you mean `args`?"]);
}

#[test]
fn a_scenario_that_gives_its_code_may_name_an_unknown_tool() {
    Loaded::new(&format!(
        "{HEAD}scenarios: [{{ label: l, call: {{ tool: x }}, expected: REJECT, code: NOT_PERMITTED }}]"
    ));
}

#[test]
fn a_duplicate_key_hides_no_other_mistake() {
    assert_eq!(problems(&format!("{HEAD}tools: {{ refund: {{ ttl: 1h, ttl: 2h, efect: read }} }}")).len(), 2);
}

#[test]
fn a_contract_value_must_bear_on_a_decision_of_its_agent() {
    let policy = |tools: &str| {
        format!("agent: {{ agent_id: a, contract: {{ allowed_policy_types: [t], cap: 5 }} }}\ntools: {tools}")
    };
    for tools in [
        "{ t: { rules: [{ require: args.n < 5, reason: '{contract.cap}' }] } }",
        "{ t: { let: { a: contract.cap, b: a } } }",
        "{ other: { rules: [{ require: args.n < contract.cap }] } }",
    ] {
        assert!(problems(&policy(tools))[0].contains("no rule reads the contract value `cap`"), "{tools}");
    }
    Loaded::new(&policy("{ t: { let: { a: contract.cap, b: a }, rules: [{ require: args.n < b }] } }"));
}
