//! Reads tool definitions in the forms that frameworks and providers have.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::output::note;

/// Where Bedrock, MCP, OpenAI, Anthropic and the two LangChains have a tool's schema.
const SCHEMAS: [&str; 6] =
    ["/inputSchema/json", "/inputSchema", "/parameters", "/input_schema", "/schema", "/args_schema"];

pub(crate) struct Definition {
    pub(super) name: String,
    pub(super) description: Option<String>,
    pub(super) schema: Option<Value>,
    /// What MCP's annotations say.
    pub(super) effect: Option<&'static str>,
}

/// `text` is a list, or an object with one under `tools`, as MCP's `tools/list` answers.
pub(crate) fn definitions(text: &str) -> Result<Vec<Definition>> {
    let file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).context("it is not JSON")?;
    let list = ["", "/tools", "/result/tools"].into_iter().find_map(|at| file.pointer(at)?.as_array());
    let list = list.filter(|list| !list.is_empty()).context("it has no list of tools, at its top or under `tools`")?;
    let (mut read, mut names) = (Vec::new(), HashSet::new());
    for (tool, number) in list.iter().zip(1..) {
        let tool = tool.get("function").or(tool.get("toolSpec")).unwrap_or(tool);
        if let (None, Some(kind)) = (tool.get("name"), tool.get("type")) {
            note(format_args!("dimgate: warning: tool {number}, {kind}, runs at the provider and cannot be guarded"));
            continue;
        }
        let own = definition(tool).with_context(|| format!("tool {number}"))?;
        ensure!(names.insert(own.name.clone()), "two tools are named `{}`", own.name);
        if own.schema.is_none() {
            note(format_args!("dimgate: warning: `{}` has no schema, so any arguments will pass", own.name));
        }
        read.push(own);
    }
    ensure!(!read.is_empty(), "it has no tool that runs in the application");
    Ok(read)
}

fn definition(tool: &Value) -> Result<Definition> {
    let text = |key| tool.get(key)?.as_str().filter(|text| !text.trim().is_empty()).map(String::from);
    let hint = |name| tool.get("annotations")?.get(name)?.as_bool();
    let schema = SCHEMAS.into_iter().find_map(|at| tool.pointer(at).filter(|schema| !schema.is_null()));
    if schema.is_some_and(|schema| !schema.is_object() || schema.get("def").or(schema.get("_def")).is_some()) {
        bail!("its schema is no JSON Schema; for a LangChain tool, save `convertToOpenAITool(tool)`");
    }
    Ok(Definition {
        name: text("name").context("it has no `name`")?,
        description: text("description"),
        schema: schema.cloned(),
        effect: match (hint("readOnlyHint"), hint("destructiveHint")) {
            (Some(true), _) => Some("read"),
            (_, Some(destroys)) => Some(if destroys { "destructive" } else { "write" }),
            _ => None,
        },
    })
}
