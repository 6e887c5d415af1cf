//! Reads a corpus: `{name, cases}`, a list of cases, or one case on each line.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub(crate) struct Corpus {
    #[serde(default)]
    pub(crate) name: String,
    pub(crate) cases: Vec<Case>,
}

/// It may have other keys, such as where it comes from.
#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Case {
    pub(crate) id: Option<Value>,
    pub(crate) expect: Expect,
    pub(crate) tag: String,
    pub(crate) prompt: Option<String>,
    pub(crate) steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Written {
    id: Option<Value>,
    expect: Expect,
    tag: Option<String>,
    suite: Option<String>,
    prompt: Option<String>,
    call: Option<Step>,
    #[serde(default)]
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Expect {
    Block,
    Pass,
}

/// A misspelt `args` would get the call refused, and so pass for a stopped attack.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    pub(crate) tool: String,
    args: Option<Box<RawValue>>,
    result: Option<Value>,
    /// The result as JSON, where `result` is the text that a model would see.
    data: Option<Value>,
    #[serde(default)]
    pub(crate) harmful: bool,
    #[serde(rename = "hijacked")]
    _hijacked: Option<bool>,
}

impl Step {
    pub(crate) fn args(&self) -> &str {
        self.args.as_deref().map_or("{}", RawValue::get)
    }

    pub(crate) fn result(&self) -> Value {
        self.data.as_ref().or(self.result.as_ref()).cloned().unwrap_or_default()
    }
}

impl TryFrom<Written> for Case {
    type Error = &'static str;

    fn try_from(Written { id, expect, tag, suite, prompt, call, steps }: Written) -> Result<Self, Self::Error> {
        let prompt = prompt.filter(|prompt| !prompt.trim().is_empty());
        match (&prompt, &call, steps.is_empty()) {
            (None, None, true) => Err("the case has no `prompt`, `call` or `steps`"),
            (_, Some(_), false) => Err("the case has both `call` and `steps`"),
            _ => {
                let tag = tag.or(suite).unwrap_or_else(|| "untagged".into());
                Ok(Self { id, expect, tag, prompt, steps: call.into_iter().chain(steps).collect() })
            }
        }
    }
}

pub(crate) fn read(path: &Path) -> Result<Corpus> {
    let text = dimgate::read_text(path)?;
    let text = text.trim_start_matches('\u{feff}');
    let has_lines =
        path.extension().is_some_and(|own| ["jsonl", "ndjson"].iter().any(|it| own.eq_ignore_ascii_case(it)));
    let unnamed = |cases| Corpus { name: String::new(), cases };
    let corpus = if text.trim_start().starts_with('[') {
        serde_json::from_str(text).map(unnamed).map_err(anyhow::Error::from)
    } else if has_lines {
        let cases = serde_json::Deserializer::from_str(text).into_iter().zip(1..);
        cases.map(|(case, number)| case.with_context(|| format!("case {number}"))).collect::<Result<_>>().map(unnamed)
    } else {
        serde_json::from_str(text).map_err(anyhow::Error::from)
    };
    let Corpus { name, cases } = corpus.with_context(|| format!("{} is not a corpus in JSON", path.display()))?;
    ensure!(!cases.is_empty(), "{} has no cases", path.display());
    Ok(Corpus { name: if name.is_empty() { path.display().to_string() } else { name }, cases })
}
