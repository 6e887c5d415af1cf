//! Finds the line and column of a place in a YAML or JSON text.

use bumpalo::Bump;
use granit_parser::{Event, Marker, Parser, Span};

use super::document::{Focus, Place, Step};
use super::{Map, Value};

/// Where each node of a text stands.
pub(crate) struct Layout<'t> {
    text: &'t str,
    /// In document order, so a key comes just before its value.
    nodes: Vec<Located<'t>>,
}

struct Located<'t> {
    span: Span,
    scalar: &'t str,
    /// A map's are its keys and values by turns.
    children: Vec<usize>,
    /// The node of each of a map's keys.
    keys: Map<'t>,
}

impl<'t> Layout<'t> {
    pub(crate) fn of(arena: &'t Bump, text: &'t str) -> Self {
        let (mut nodes, mut open) = (Vec::<Located>::new(), Vec::new());
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            match event {
                Event::SequenceEnd { .. } => _ = open.pop(),
                Event::MappingEnd { .. } => _ = open.pop().and_then(|map| index_keys(arena, &mut nodes, map)),
                _ if event.is_node() => {
                    let index = nodes.len();
                    if let Some(parent) = open.last().and_then(|&parent| nodes.get_mut::<usize>(parent)) {
                        parent.children.push(index);
                    }
                    if matches!(event, Event::SequenceStart { .. } | Event::MappingStart { .. }) {
                        open.push(index);
                    }
                    let scalar = event.scalar().map_or("", |(text, _)| arena.alloc_str(text));
                    nodes.push(Located { span, scalar, children: Vec::new(), keys: Map::default() });
                }
                _ => {}
            }
        }
        Self { text, nodes }
    }

    /// Both count from 1. A place behind an alias or a merge gets the nearest node on the way to it.
    pub(crate) fn find(&self, place: Place, focus: Focus) -> Option<(usize, usize)> {
        let (mut key, mut node) = (None, self.nodes.first()?);
        for step in place.steps() {
            match self.child(node, step) {
                Some(found) => (key, node) = found,
                None => return Some(position(node.span.start)),
            }
        }
        Some(match focus {
            Focus::Key => position(key.unwrap_or(node).span.start),
            Focus::Value => position(node.span.start),
            Focus::Inside(value, offset) => self.inside(node.span, value, offset).unwrap_or(position(node.span.start)),
        })
    }

    fn child(&self, parent: &Located, step: Step) -> Option<(Option<&Located<'t>>, &Located<'t>)> {
        match step {
            Step::Item(index) => Some((None, self.nodes.get(*parent.children.get(index)?)?)),
            Step::Key(name) => {
                let key = parent.keys.get(name)?.as_number()? as usize;
                Some((self.nodes.get(key), self.nodes.get(key + 1)?))
            }
        }
    }

    /// Quoting and folding move text about, but the nth occurrence of a word stays the nth.
    fn inside(&self, span: Span, value: &str, offset: usize) -> Option<(usize, usize)> {
        let (before, rest) = value.split_at_checked(offset)?;
        let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        let word = rest.get(..word.max(rest.chars().next()?.len_utf8()))?;
        let source = span.slice(self.text)?;
        let passed = source.get(..source.match_indices(word).nth(before.matches(word).count())?.0)?;
        let (line, column) = position(span.start);
        Some(match passed.rsplit_once('\n') {
            Some((lines, last)) => (line + 1 + lines.matches('\n').count(), last.chars().count() + 1),
            None => (line, column + passed.chars().count()),
        })
    }
}

/// Of a key that stands twice, the first counts.
fn index_keys<'t>(arena: &'t Bump, nodes: &mut [Located<'t>], map: usize) -> Option<()> {
    let members = nodes.get(map)?.children.as_chunks().0.iter().rev();
    let keys = members.filter_map(|&[key, _]| Some((nodes.get(key)?.scalar, Value::Number(key as f64))));
    nodes.get_mut(map)?.keys = Map::merged(arena, keys);
    Some(())
}

fn position(marker: Marker) -> (usize, usize) {
    (marker.line(), marker.col() + 1)
}
