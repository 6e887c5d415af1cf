use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::{Code, Load, Setup};

use crate::Loaded;

const CLEAN: &str = "\
agent:
  agent_id: a
  contract:
    allowed_policy_types: [t]
    countries: [NO, no, SE]
tools:
  t:
    rules:
      - require: args.country in contract.countries && codes[404] == 'gone'
context_store:
  codes: { 404: gone }
";

#[test]
fn a_file_as_people_save_it_is_the_same_policy() {
    let json = r#"{"context_store": {"codes": {"404": "gone"}}, "agent": {"agent_id": "a", "contract": {"countries": ["NO", "no", "SE"],
        "allowed_policy_types": ["t"]}}, "tools": {"t": {"rules": [{"require": "args.country in contract.countries && codes[404] == 'gone'"}]}}}"#;
    let digest = Loaded::new(CLEAN).info.digest;
    for variant in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "  \n\n"),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("# A title\n---\n{CLEAN}...\n"),
        format!("{CLEAN}---\n"),
        format!("{CLEAN}scenarios: []\nllm_defaults: {{ model: m }}\n"),
        json.into(),
        format!("\u{feff}{json}"),
    ] {
        let mut policy = Loaded::new(&variant);
        assert_eq!(policy.info.digest, digest, "{variant}");
        assert_eq!(policy.check("t", r#"{"country": "no"}"#).code, Code::Ok);
    }
    assert_ne!(Loaded::new(&CLEAN.replace("SE", "DK")).info.digest, digest);
}

#[test]
fn anchors_and_merges_work_and_own_keys_win() {
    let mut policy = Loaded::new(
        "agent: { agent_id: a, contract: { allowed_policy_types: [t, u] } }
tools:
  t: &base { rules: [{ require: 'false' }], args: { required: [x] } }
  u: { rules: [], <<: *base }",
    );
    let codes =
        [("t", r#"{"x": 1}"#), ("u", r#"{"x": 1}"#), ("u", "{}")].map(|(tool, args)| policy.check(tool, args).code);
    assert_eq!(codes, [Code::RuleFailed, Code::Ok, Code::InvalidArgs]);
}

#[test]
fn a_file_that_expands_or_nests_past_the_limits_is_refused() {
    let laughs: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let stacked: String = (1..100).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    for source in [format!("a0: &a0 ha\n{laughs}"), format!("a0: &a0 ha\n{stacked}"), "[".repeat(65) + &"]".repeat(65)]
    {
        assert!(Loaded::try_new(&source).err().unwrap()[0].message.starts_with("TOO_LARGE"), "{source}");
    }
}

#[test]
fn a_context_cannot_empty_or_miss_a_collection_unseen() {
    let source = "agent: { agent_id: a, contract: { allowed_policy_types: [t] } }
tools: { t: { rules: [{ reject_if: args.to in blocked }] } }
context_store: { blocked: [x] }";
    let load = |context: &str| {
        let load = Load { source: source.into(), context: Some(context.into()), ..Load::default() };
        Kernel::default().setup(Setup::Load(load)).err().map(|failure| failure.problems)
    };
    for (context, expected) in [
        (r#"{"blocked": {}}"#, "is a list here, and a map in the context"),
        (r#"{"context_store": {"blocked": ["y"]}, "version": 1}"#, "stands beside other keys"),
        (r#"{"blockd": ["y"]}"#, "nothing reads the collection `blockd`"),
        (r#"{"frozen": ture}"#, "not valid JSON"),
        ("{\n  \"n\": NaN}", "not valid JSON"),
    ] {
        let problems = load(context).unwrap();
        assert!(problems[0].message.contains(expected) && problems[0].column.is_some(), "{context}: {problems:?}");
    }
    assert!(load("{ blocked: [y], blocked2: [z], other: {} }").is_none());
}
