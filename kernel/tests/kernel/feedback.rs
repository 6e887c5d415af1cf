use serde_json::json;

use crate::Loaded;

#[cfg(test)]
fn told(kind: &str, test: &str) -> String {
    let policy = json!({
        "agent": { "agent_id": "a", "contract": { "allowed_policy_types": ["t"], "caps": { "gold": 7, "tin": 2 } } },
        "tools": { "t": {
            "let": { "order": "orders['o']" },
            "rules": [{ kind: test }, { "require": "size(contract.caps) > 0 && order.total > 0" }],
        } },
        "context_store": { "orders": { "o": { "total": 4, "tier": "gold" } }, "sizes": [1, 2] },
    });
    let args = json!({ "n": 9, "to": "ann", "tier": "tin", "tags": [1, 2, 3], "force": true });
    let feedback = Loaded::new(&policy.to_string()).check("t", &args.to_string()).feedback;
    feedback.strip_prefix("The policy does not allow this call").unwrap().trim_matches([':', ' ', '.']).into()
}

#[test]
fn a_refusal_says_what_would_pass() {
    for (kind, test, remedy) in [
        ("require", "args.n <= 5", "args.n must be at most 5"),
        ("require", "10 < args.n", "args.n must be above 10"),
        ("reject_if", "args.n >= contract.caps.gold", "args.n must be below 7"),
        ("require", "args.n <= contract.caps[args.tier] * 2", "args.n must be at most 4"),
        ("require", "args.to in ['bob', 'cy']", "args.to must be one of ['bob', 'cy']"),
        ("reject_if", "!(args.to in contract.caps)", "args.to must be one of ['gold', 'tin']"),
        ("require", "args.n > 0 && size(args.tags) < 3", "the size of args.tags must be below 3"),
        ("reject_if", "order.total > 5 || args.tier != 'gold'", "args.tier must be 'gold'"),
        ("require", "has(args.why)", "args.why must be given"),
        ("reject_if", "args.force", "args.force must be false"),
        ("reject_if", "args.to in ['ann', 'eve']", "args.to must have another value"),
    ] {
        assert_eq!(told(kind, test), remedy, "{test}");
    }
}

#[test]
fn it_says_nothing_that_a_fact_bears_on() {
    for (kind, test) in [
        ("require", "args.n <= order.total"),
        ("require", "args.n <= orders['o'].total"),
        ("require", "args.n <= contract.caps[order.tier]"),
        ("require", "args.n in sizes"),
        ("require", "args.n <= size(sizes)"),
        ("require", "args.to in orders"),
        ("require", "args.n in [1, order.total]"),
        ("require", "args.n <= 5 || order.tier == 'tin'"),
        ("reject_if", "args.n > 5 && order.tier == 'gold'"),
        ("require", "args.n > 0 && order.total > 5"),
        ("reject_if", "args.n != order.total"),
    ] {
        assert_eq!(told(kind, test), "", "{test}");
    }
}

#[test]
fn an_operand_of_the_wrong_type_is_a_mistake() {
    let args = json!({ "properties": { "n": { "type": "number" }, "s": { "type": "string" } } });
    for (test, message) in [
        ("args.n.startsWith('1')", "`args.n` is a number, where a string is needed"),
        ("args.s * 2 > 1", "`args.s` is a string, where a number is needed"),
        ("args.s + 1 == args.s", "`args.s + 1` adds a string and a number"),
        ("args.s.all(x, x == 1)", "`args.s` is a string, where a list or map is needed"),
        ("size(args.n) > 1", "`args.n` is a number, where a string or a list or map is needed"),
        ("args.s.getHours() > 1", "`args.s` is a string, where a time is needed"),
    ] {
        let policy = crate::with_tool(&json!({ "args": args, "rules": [{ "require": test }] }));
        assert_eq!(Loaded::try_new(&policy).err().unwrap()[0].message, message);
    }
}
