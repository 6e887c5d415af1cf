//! Reads limits.

use std::collections::HashSet;

use super::tools::{Reader, position_of};
use super::{Limit, Per};
use crate::digest;
use crate::protocol::Millis;
use crate::value::document::{Focus, Node};
use crate::value::text::Quoted;
use crate::value::{Value, json};

/// A limit before its expressions are compiled for each of its tools.
pub(super) struct Declared<'d, 'a> {
    node: Node<'d, 'a>,
    name: &'a str,
    /// The positions of its tools. `None` is every tool.
    tools: Option<Vec<usize>>,
    sum: Option<Node<'d, 'a>>,
    max: Node<'d, 'a>,
    window: Option<Millis>,
    measure: String,
}

pub(super) fn read<'d, 'a>(list: Option<Node<'d, 'a>>, tool_names: &[&'a str]) -> Vec<Declared<'d, 'a>> {
    let mut names = HashSet::new();
    let read = |node: Node<'d, 'a>| {
        let node = node.with_keys(&["name", "tools", "model", "sum", "max", "per", "window", "feedback"]);
        let tools = node.get("tools").map(|list| match list.value {
            Value::List([]) => {
                list.fail("the limit covers no tool", "leave `tools` out to cover all").unwrap_or_default()
            }
            _ => list.items().filter_map(|item| position_of(item, tool_names)).collect(),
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

/// The limits on each of so many tools.
pub(super) fn by_tool<'s, 'd, 'a>(limits: &[&'s Declared<'d, 'a>], tools: usize) -> Vec<Vec<&'s Declared<'d, 'a>>> {
    let (mut found, every_tool) = (vec![Vec::<&Declared>::new(); tools], (0..tools).collect());
    for &limit in limits {
        for &position in limit.tools.as_ref().unwrap_or(&every_tool) {
            // A tool that is listed twice counts once.
            if let Some(own) =
                found.get_mut(position).filter(|own| own.last().is_none_or(|last| last.name != limit.name))
            {
                own.push(limit);
            }
        }
    }
    found
}

impl<'a> Declared<'_, 'a> {
    pub(super) fn is_on_model(&self) -> bool {
        self.node.get("model").is_some()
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
