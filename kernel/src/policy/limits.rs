//! Reads limits.

use std::collections::HashSet;

use super::tools::Reader;
use super::{Limit, Per};
use crate::digest;
use crate::protocol::Millis;
use crate::value::document::{Focus, Node};
use crate::value::text::{Quoted, suggest};
use crate::value::{Value, json};

/// A limit before its expressions are compiled for each of its tools.
pub(super) struct Declared<'d, 'a> {
    node: Node<'d, 'a>,
    name: &'a str,
    /// `None` is every tool.
    tools: Option<HashSet<&'a str>>,
    sum: Option<Node<'d, 'a>>,
    max: Node<'d, 'a>,
    window: Option<Millis>,
    measure: String,
}

pub(super) fn read<'d, 'a>(list: Option<Node<'d, 'a>>, tool_names: &[&'a str]) -> Vec<Declared<'d, 'a>> {
    let known_tool = |item: Node<'d, 'a>| match item.text()? {
        name if tool_names.contains(&name) => Some(name),
        name => item.fail_at(
            Focus::Value,
            format!("unknown tool {}", Quoted(name)),
            suggest(name, tool_names.iter().copied()),
        ),
    };
    let mut names = HashSet::new();
    let read = |node: Node<'d, 'a>| {
        let node = node.with_keys(&["name", "tools", "model", "sum", "max", "per", "window", "feedback"]);
        let tools = node.get("tools").map(|list| match list.value {
            Value::List([]) => {
                list.fail("the limit covers no tool", "leave `tools` out to cover all").unwrap_or_default()
            }
            _ => list.items().filter_map(known_tool).collect(),
        });
        let (name_node, max, window) =
            (node.need("name"), node.need("max"), node.get("window").and_then(Node::duration));
        let name = name_node?.text()?;
        if !names.insert(name) {
            return name_node?
                .fail(format!("two limits are named {}", Quoted(name)), "a total is kept under its limit's name");
        }
        let sum = node.get("model").map_or(node.get("sum"), |model| {
            for other in ["tools", "sum"].into_iter().filter_map(|key| node.get(key)) {
                other.complain(Focus::Key, "a limit on `model` counts its calls or its tokens, and nothing else", None);
            }
            let counts_tokens = model.one_of(&[("calls", false), ("tokens", true)]) == Some(true);
            counts_tokens.then_some(Node { value: Value::String("args.tokens"), ..model })
        });
        let counted = ["tools", "sum", "per", "window"].map(|key| node.value.get(key).unwrap_or_default());
        Some(Declared {
            node,
            name,
            tools,
            sum,
            max: max?,
            window,
            measure: digest::short(&[&json::write(Value::List(&counted))]),
        })
    };
    list.into_iter().flat_map(Node::items).filter_map(read).collect()
}

impl<'a> Declared<'_, 'a> {
    pub(super) fn is_on_model(&self) -> bool {
        self.node.get("model").is_some()
    }

    pub(super) fn covers(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(tool))
    }

    pub(super) fn compile(&self, reader: &mut Reader<'_, 'a>) -> Limit<'a> {
        let per = self
            .node
            .get("per")
            .map(|per| if per.value.as_list().is_some() { per.items().collect() } else { vec![per] });
        let per = per.into_iter().flatten().map(|part| match part.value {
            Value::String("flow") => Per::Flow,
            Value::String("user") => Per::User,
            _ => Per::Value(reader.public_formula(part)),
        });
        Limit {
            name: self.name,
            place: self.node.place,
            measure: self.measure.clone(),
            per: per.collect(),
            sum: self.sum.map(|sum| reader.public_formula(sum)),
            max: reader.public_formula(self.max),
            window: self.window,
            feedback: reader.template(self.node.get("feedback")),
        }
    }
}
