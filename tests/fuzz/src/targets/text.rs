//! A text, as a path, a URL, a command, a time, a bearer of links and a value of each format.

use std::cell::RefCell;

use dimgate_kernel::protocol::Code;
use serde_json::{Map, json};

use crate::host::{Host, flow, with_tools};
use crate::seeds::{WORDS, test_strings};

/// A parser of `s`, and what holds of every text that it reads.
const LAWS: [(&str, &str); 8] = [
    ("path(s)", "path(s.startsWith('/') ? path(s) : './' + path(s)) == path(s) && !path(s).contains('//')"),
    ("path(s).within('/var/log')", "!path(s).within('/var/log') || (path(s) + '/').startsWith('/var/log/')"),
    ("path('/' + s)", "!('..' in path('/' + s).split('/'))"),
    ("url(s)", "url(s).host == url(s).host.lowerAscii() && ['@', '/', '\\\\', ' '].all(c, !url(s).host.contains(c))"),
    ("shell(s)", r#"s.contains("'") || s.contains('"') || s.contains('\\') || !s.matches('[;&|<>$`*?(]')"#),
    ("links(s)", "links(s).all(link, link != '') && [s.containsSecret(['hunter2', s])].size() == 1"),
    ("timestamp(s)", "timestamp(string(timestamp(s))) == timestamp(s) && timestamp(s).getDayOfYear('-23:59') < 366"),
    ("duration(s)", "duration(string(duration(s))) == duration(s)"),
];

thread_local! {
    static HOST: RefCell<Host> = RefCell::new(Host::with_policy(policy()).expect("the laws compile").0);
}

fn policy() -> String {
    let mut tools = Map::new();
    for (parser, law) in LAWS {
        for rule in [&format!("[{parser}].size() == 1"), law] {
            tools.insert(
                format!("t{}", tools.len()),
                json!({ "let": { "s": "args.s" }, "rules": [{ "require": rule }] }),
            );
        }
    }
    let of_format = |format| json!({ "args": { "properties": { "s": { "format": format } } } });
    let formats = WORDS.iter().filter(|word| Host::with_policy(with_tools(json!({ "t": of_format(*word) }))).is_ok());
    let each: Vec<_> = formats.map(|format| json!({ "anyOf": [{ "format": format }, true] })).collect();
    tools.insert("formats".into(), json!({ "args": { "properties": { "s": { "allOf": each } } } }));
    with_tools(tools.into()).to_string()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let own =
        ["/var/log/../a", "https://a.example.com:8/b/../%41?c#d", "ls -l 'a b' \"c\"", "see kim@example.com", "1h2.5s"];
    test_strings()
        .into_iter()
        .filter(|text| text.len() < 80)
        .chain(own.map(Into::into))
        .map(String::into_bytes)
        .collect()
}

pub fn run(input: &[u8]) {
    let args = json!({ "s": String::from_utf8_lossy(input) }).to_string();
    HOST.with_borrow_mut(|host| {
        let mut decide = |tool: &str| host.trace(&flow().caller, tool, &args, None);
        assert_eq!(decide("formats").code, Code::Ok);
        for number in 0..LAWS.len() {
            if decide(&format!("t{}", 2 * number)).code == Code::Ok {
                let decision = decide(&format!("t{}", 2 * number + 1));
                assert_eq!(decision.code, Code::Ok, "{decision:#?}");
            }
        }
    });
}
