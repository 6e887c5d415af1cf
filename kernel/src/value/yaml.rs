//! YAML 1.2, and so JSON, into values. `no` is a string and a key is always text.

use std::collections::HashSet;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput, Tag};

use super::text::Quoted;
use super::{Builder, Entry, Flaw, Map, Value, json};
use crate::bounds;
use crate::protocol::Problem;

/// Reads one document. Mistakes that leave the rest readable are added to `problems`.
pub(crate) fn parse<'a>(builder: &mut Builder<'a>, text: &str, problems: &mut Vec<Problem>) -> Option<Value<'a>> {
    if text.len() > bounds::POLICY_BYTES {
        problems.push(Problem::new(too_large()));
        return None;
    }
    // The JSON reader is several times faster. YAML would take broken JSON, such as `ture`, for text.
    let unmarked = text.trim_start_matches('\u{feff}');
    let is_json = unmarked.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    match json::parse(builder, unmarked) {
        Ok(value) => return Some(value),
        Err(flaw) if is_json && let Some(problem) = broken_json(unmarked, flaw.message()) => {
            problems.push(problem);
            return None;
        }
        Err(_) => {}
    }
    let mut reader =
        Reader { text, events: Parser::new_from_str(text), builder, problems, anchors: Vec::new(), size: 0 };
    reader.document().map_err(|problem| reader.problems.push(*problem)).ok()
}

/// `None` for a flaw without a place, such as a duplicate key, which the YAML reader finds again.
fn broken_json(text: &str, message: &str) -> Option<Problem> {
    let (message, place) = message.strip_prefix("not valid JSON: ")?.rsplit_once(" at line ")?;
    let (line, bytes) = place.split_once(" column ")?;
    let (line, bytes): (usize, usize) = (line.parse().ok()?, bytes.parse().ok()?);
    let letters = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().char_indices();
    Some(Problem {
        line: Some(line),
        column: Some(letters.take_while(|(at, _)| *at < bytes).count().max(1)),
        help: Some("a file that starts with `{\"` is read as strict JSON".into()),
        ..Problem::new(format!("not valid JSON: {message}"))
    })
}

const NO_BREAK_SPACE: &str = "a no-break space (U+00A0) stands here; type a plain space in its place";

fn too_large() -> String {
    format!("TOO_LARGE: the file holds more than {} MiB", bounds::POLICY_BYTES >> 20)
}

fn problem(at: Marker, message: impl Into<String>, help: &str) -> Box<Problem> {
    let help = (!help.is_empty()).then(|| help.into());
    Box::new(Problem { line: Some(at.line()), column: Some(at.col() + 1), help, ..Problem::new(message) })
}

#[derive(Clone, Copy, Default)]
struct Node<'a> {
    value: Value<'a>,
    height: usize,
}

struct Reader<'r, 't, 'a> {
    text: &'t str,
    events: Parser<'t, StrInput<'t>>,
    builder: &'r mut Builder<'a>,
    problems: &'r mut Vec<Problem>,
    /// By anchor id: the node, and its size when written out.
    anchors: Vec<Option<(Node<'a>, usize)>>,
    /// The document's size so far with aliases written out, which is what later passes will walk.
    size: usize,
}

impl<'t, 'a> Reader<'_, 't, 'a> {
    fn document(&mut self) -> Result<Value<'a>, Box<Problem>> {
        let mut document = Value::Null;
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(document),
                (event, span) if event.is_node() => match (document, self.node(event, span, 0)?.value) {
                    (_, Value::Null) => {}
                    (Value::Null, value) => document = value,
                    _ => return Err(problem(span.start, "the file holds a second document", "remove the `---` above")),
                },
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'t>, Span), Box<Problem>> {
        let next = self.events.next_event().ok_or_else(|| Problem::new("the file ends early"))?;
        next.map_err(|error| {
            let near = |symbol| {
                self.text
                    .lines()
                    .skip(error.marker().line().saturating_sub(2))
                    .take(2)
                    .any(|line| line.contains(symbol))
            };
            let help = match () {
                () if near("\u{a0}") => NO_BREAK_SPACE,
                () if near("\t") => "indent with spaces, not tabs",
                () if near("```") => "remove the Markdown fence",
                () => "check the indentation, and quote text that holds `: ` or starts with a symbol",
            };
            problem(*error.marker(), format!("not valid YAML or JSON: {}", error.info()), help)
        })
    }

    fn note(&mut self, problem: Problem) {
        if self.problems.len() <= bounds::PROBLEMS {
            self.problems.push(problem);
        }
    }

    fn node(&mut self, event: Event<'t>, span: Span, depth: usize) -> Result<Node<'a>, Box<Problem>> {
        let (anchor, size_before) = (event.anchor_id(), self.size);
        let as_text = event.tag().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
        if let Some(tag) = event.tag().filter(|_| !as_text) {
            self.note(*unknown_tag(tag, span));
        }
        let too_deep = || problem(span.start, format!("TOO_LARGE: {}", Flaw::too_deep().message()), "");
        let node = match event {
            Event::Scalar { value, style, .. } => {
                self.size += value.len();
                let typed = (matches!(style, ScalarStyle::Plain { .. }) && !as_text)
                    .then(|| self.typed(&value, span))
                    .flatten();
                Node { value: typed.unwrap_or_else(|| Value::String(self.builder.text(&value))), height: 0 }
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(anchor_id).copied().flatten();
                let (node, size) =
                    anchored.ok_or_else(|| problem(span.start, "the alias is inside its own anchor", ""))?;
                self.size += size;
                node
            }
            _ if depth >= bounds::NESTING => return Err(too_deep()),
            Event::SequenceStart { .. } => self.list(depth)?,
            _ => self.map(depth)?,
        };
        self.size += 1;
        if self.size > bounds::POLICY_BYTES {
            return Err(problem(span.start, too_large(), "aliases count as what they stand for"));
        }
        if depth + node.height > bounds::NESTING {
            return Err(too_deep());
        }
        if let Some(anchor) = anchor {
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            self.anchors.splice(anchor..=anchor, [Some((node, self.size - size_before))]);
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Node<'a>, Box<Problem>> {
        let (start, mut height) = (self.builder.open.len(), 0);
        while let Some((event, span)) = self.member()? {
            let item = self.node(event, span, depth + 1)?;
            height = height.max(item.height);
            self.builder.open.push(("", item.value));
        }
        Ok(Node { value: self.builder.close_list(start), height: height + 1 })
    }

    fn map(&mut self, depth: usize) -> Result<Node<'a>, Box<Problem>> {
        let (start, mut height) = (self.builder.open.len(), 0);
        let (mut key_places, mut inherited) = (Vec::new(), Vec::new());
        while let Some((event, key_span)) = self.member()? {
            let (key, style) = event.scalar().ok_or_else(|| {
                problem(key_span.start, "a key must be text", "quote a value that starts with `{` or `[`")
            })?;
            let (merge, key) = (key == "<<" && matches!(style, ScalarStyle::Plain { .. }), self.builder.text(key));
            self.size += key.len();
            if key.starts_with('\u{a0}') && matches!(style, ScalarStyle::Plain { .. }) {
                return Err(problem(key_span.start, "YAML does not read this as indentation", NO_BREAK_SPACE));
            }
            if matches!(style, ScalarStyle::Plain { .. }) {
                self.check_start(key, key_span);
            }
            let (event, span) = self.next()?;
            let member = self.node(event, span, depth + 1)?;
            height = height.max(member.height);
            if merge {
                for source in member.value.as_list().unwrap_or(&[member.value]) {
                    inherited.push(source.as_map().ok_or_else(|| problem(span.start, "`<<` merges only maps", ""))?);
                }
            } else {
                self.builder.open.push((key, member.value));
                key_places.push(((key, member.value), key_span.start));
            }
        }
        let mut map = self.builder.close_map(start).unwrap_or_else(|_| self.without_duplicates(&key_places));
        if !inherited.is_empty() {
            map = Map::merged(self.builder.arena, inherited.into_iter().rev().chain([map]).flat_map(Map::iter));
        }
        Ok(Node { value: Value::Map(map), height: height + 1 })
    }

    fn member(&mut self) -> Result<Option<(Event<'t>, Span)>, Box<Problem>> {
        Ok(Some(self.next()?).filter(|(event, _)| event.is_node()))
    }

    /// Notes each repeated key and keeps the first, so that the file's other mistakes are found too.
    fn without_duplicates(&mut self, members: &[(Entry<'a>, Marker)]) -> Map<'a> {
        let (mut seen, mut kept) = (HashSet::new(), Vec::new());
        for &(entry, at) in members {
            if seen.insert(entry.0) {
                kept.push(entry);
            } else {
                self.note(*problem(at, Flaw::duplicate(entry.0).message(), "keep one of the two, or merge them"));
            }
        }
        Map::merged(self.builder.arena, kept)
    }

    /// Word processors put in characters that look like syntax, and that YAML reads as part of the text.
    fn check_start(&mut self, unquoted: &str, span: Span) {
        let help = match unquoted.chars().next() {
            Some('\u{a0}') => NO_BREAK_SPACE,
            Some('‘'..='‟') => "type straight quotes in place of the curly ones, or around them",
            _ => return,
        };
        self.note(*problem(
            span.start,
            format!("the first character of {} is part of the text", Quoted(unquoted)),
            help,
        ));
    }

    /// What an unquoted scalar means, unless it is text.
    fn typed(&mut self, text: &str, span: Span) -> Option<Value<'a>> {
        self.check_start(text, span);
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let number = match text {
            "" | "~" | "null" | "Null" | "NULL" => return Some(Value::Null),
            "true" | "True" | "TRUE" => return Some(Value::Bool(true)),
            "false" | "False" | "FALSE" => return Some(Value::Bool(false)),
            _ if unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') => {
                text.parse::<f64>().ok()?
            }
            _ => return None,
        };
        let padded = matches!(unsigned.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let dialled = text.starts_with('+') && unsigned.bytes().all(|byte| byte.is_ascii_digit());
        if padded || dialled || !number.is_finite() {
            let message = format!("{} could be a number or text", Quoted(text));
            self.note(*problem(span.start, message, "quote it if it is text, or write a plain number"));
            return None;
        }
        Some(Value::Number(number + 0.0))
    }
}

/// `require: !done` would otherwise lose its negation, since YAML reads `!done` as a tag.
fn unknown_tag(tag: &Tag, span: Span) -> Box<Problem> {
    let message = format!("YAML reads {} as a tag", Quoted(tag.original()));
    problem(span.tag_start().unwrap_or(span.start), message, "quote text that starts with `!`")
}
