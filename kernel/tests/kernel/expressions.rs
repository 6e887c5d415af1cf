use dimgate_kernel::protocol::Code;
use serde_json::json;

use crate::{Loaded, with_tool};

const ARGS: &str = r#"{"n": 2, "half": 0.5, "s": "héllo", "no": false, "nil": null, "list": [1, 2, 3], "map": {"a": 1, "7": "x"},
    "items": [{"price": 0.1}, {"price": 0.2}], "day": "2027-01-01T10:00:00+01:00"}"#;

fn code_of(rule: &str, args: &str) -> Code {
    Loaded::new(&with_tool(&json!({ "rules": [{ "require": rule }] }))).check("t", args).code
}

#[test]
fn these_hold_and_their_negations_do_not() {
    for rule in [
        "args.n == 2.0 && args.n + args.half == 2.5 && 7 / args.n == 3.5 && 7 % args.n == 1 && -args.n < 0",
        "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 10 - 3 - 2 == 5 && 0x10 == 16 && 1e3 == 1000u && .5 == args.half",
        "0.1 + 0.2 == 0.3 && 19.99 * 3 == 59.97 && 0.3 / 0.1 == 3 && args.items.map(i, i.price).sum() == 0.3",
        "args.s.size() == 5 && size(args.list) == 3 && args.map.size() == 2 && args.s + '!' == 'héllo!'",
        "args.s.startsWith('hé') && args.s.endsWith('lo') && args.s.contains('ll') && args.s > 'h'",
        r#"'\x41\u00e9\101\n' == "AéA\n" && r'\d' == '\\d' && '''a'b''' == "a'b""#,
        "args.s.charAt(1) == 'é' && args.s.substring(1, 3) == 'él' && args.s.indexOf('l') == 2 && args.s.lastIndexOf('l') == 3",
        "args.s.replace('l', 'L', 1) == 'héLlo' && args.s.split('l') == ['hé', '', 'o'] && args.s.split('').size() == 5",
        "['a', args.s].join('-') == 'a-héllo' && ' A '.trim().lowerAscii() == 'a' && args.s.reverse() == 'olléh'",
        r"args.s.matches('^h.l+o$') && !'٣'.matches(r'^\d$') && !'é'.matches(r'\w') && !'a\n'.matches('^a$')",
        "2 in args.list && !(4 in args.list) && 'a' in args.map && 7 in args.map && args.map[7] == 'x' && args.list[1] == 2",
        "has(args.map.a) && !has(args.map.b) && has(args.nil) && args.nil == null && args.n != '2'",
        "args.list.all(x, x > 0) && args.list.exists(x, x == 3) && args.list.exists_one(x, x > 2) && args.map.all(k, k != 'b')",
        "args.list.filter(x, x != 2) == [1, 3] && args.list.map(x, x > 1, x * 2) == [4, 6] && args.list + [4] == [1, 2, 3, 4]",
        "args.list.all(x, args.list.exists(y, y == x)) && {'b': args.n, 'a': 1} == {'a': 1.0, 'b': 2}",
        "(args.no ? 1 : args.n > 1 ? 2 : 3) == 2 // a comment",
        "int('42') == 42 && int(-2.9) == -2 && double('1.5') == 1.5 && string(args.n) == '2' && bool('true')",
        "['2027-01-02 11:00:00+01', '2027-01-02T10:00Z', '2027-01-02T05:30:00.0-0430'].all(t, string(timestamp(t)) == '2027-01-02T10:00:00Z')",
        "now - timestamp(args.day) == duration('25h') && timestamp(args.day) + duration('1d1h') == now",
        "duration('1.5h') == duration('90m') && duration('-1s') < duration('0') && string(duration('1m500ms')) == '60.5s'",
        "now.getDayOfWeek() == 6 && now.getHours('+01:00') == 11 && now.getMinutes('-03:30') == 30 && now.getMonth() == 0",
        "string(now) == '2027-01-02T10:00:00Z' && int(now) == 1798884000 && duration('2h').getMinutes() == 120",
        "(args.missing || true) && !(args.missing && false) && [0, 1].exists(x, 1 / x == 1)",
        "args.s.split('', 0) == [] && args.s.split('', 2) == ['h', 'éllo'] && duration('1\u{3bc}s') == duration('1us')",
        "{'content-type': args.n}.`content-type` == 2 && has(args.map.`7`) && !has(args.map.`a.b/c`)",
        "duration('61.234s').getMilliseconds() == 234 && duration('-1.5s').getMilliseconds() == -500",
        "agent == 'a' && !has(user.id) && 't' in contract.allowed_policy_types",
    ] {
        assert_eq!(code_of(rule, ARGS), Code::Ok, "{rule}");
        assert_eq!(code_of(&format!("!({rule}\n)"), ARGS), Code::RuleFailed, "{rule}");
    }
}

#[test]
fn what_cannot_be_evaluated_rejects_under_every_kind_of_rule() {
    for rule in [
        "args.missing",
        "args.missing || false",
        "args.n",
        "args.s < 3",
        "args.nil <= 5",
        "args.list[3] == 1",
        "args.list[-1] == 3",
        "args.list[0.5] == 1",
        "args.s.x == 1",
        "1 / (args.n - 2) == 1",
        "args.n * 9007199254740991 > 0",
        "args.n in args.s",
        "int(args.s) == 1",
        "double('NaN' + args.s.substring(5)) < 1",
        "timestamp(args.day.substring(0, 19)) < now",
        "now.getHours(args.s) == 1",
        "args.list.all(x, x.y)",
        "{args.n: 1}.exists(k, k == 2)",
        "uint(-args.half) == 0",
        "args.s.split('l', args.half) == []",
        "args.s.replace('l', 'L', args.half) == args.s",
        "now - timestamp('0001-01-01T00:00:00Z') > duration('0')",
        "timestamp(args.day.replace(':00+', ':60+')) < now",
        "now.getHours(string(args.n * 12) + ':00') == 10",
        "now.getHours(string(args.n) + ':60') == 13",
        "role == 'admin'",
        "tenant != 'x'",
        "user.id != 'x'",
    ] {
        for kind in ["require", "reject_if", "escalate_if"] {
            let decision = Loaded::new(&with_tool(&json!({ "rules": [{ kind: rule }] }))).check("t", ARGS);
            assert_eq!(decision.code, Code::RuleError, "{kind}: {rule}");
        }
    }
}

#[test]
fn what_would_be_misread_is_refused() {
    for (rule, message) in [
        ("{1: 'a'}.exists(k, k == 1)", "a map's keys are strings"),
        ("[false].all(true, true)", "expected a name for the item"),
        ("br'a' == args.s", "bytes are not supported"),
        ("args.`a == 1", "not a field's name"),
        ("`args`.n == 2", "expected a value, found a name in backticks"),
    ] {
        let problems = Loaded::try_new(&with_tool(&json!({ "rules": [{ "require": rule }] }))).err().unwrap();
        assert_eq!(problems[0].message, message, "{rule}");
    }
}

#[test]
fn work_past_the_bound_on_steps_is_too_large_even_where_or_would_absorb_it() {
    let args = json!({ "list": vec![1; 3000], "s": "x".repeat(100_000) }).to_string();
    for rule in [
        "args.list.all(a, args.list.all(b, args.list.all(c, true))) || true",
        "args.list.map(a, args.s + args.s).size() > 0",
        "args.s.replace('x', args.s).size() > 0",
    ] {
        assert_eq!(code_of(rule, &args), Code::TooLarge, "{rule}");
    }
}

#[test]
fn a_long_chain_compiles_and_a_deep_one_is_refused() {
    assert_eq!(code_of(&vec!["args.n == 2"; 20_000].join(" && "), ARGS), Code::Ok);
    for deep in [vec!["args.n"; 20_000].join(" + "), "(".repeat(20_000), "!".repeat(20_000), "[".repeat(20_000)] {
        let problems = Loaded::try_new(&with_tool(&json!({ "rules": [{ "require": deep }] }))).err().unwrap();
        assert_eq!(problems[0].message, "the expression nests deeper than 64");
    }
}

#[test]
fn let_names_may_stand_in_any_order() {
    let tool = json!({ "let": { "a": "z + 1", "z": "m * 2", "m": "args.n" }, "rules": [{ "require": "a == 5" }] });
    assert_eq!(Loaded::new(&with_tool(&tool)).check("t", ARGS).code, Code::Ok);
}
