//! Reads JSON Schema: draft 2020-12, and the forms of drafts 4 to 7 that tools still emit.

use std::collections::HashMap;

use super::{Bound, Check, Id, Object, Property, Schema, Subschema, Types, format, keywords};
use crate::bounds::Budget;
use crate::value::Value;
use crate::value::document::{Focus, Node};
use crate::value::pattern::{Dialect, Pattern};
use crate::value::text::{Quoted, suggest};

/// What becomes of a keyword that the kernel does not enforce.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strictness {
    /// In a policy it would look like a control without being one, so it is a mistake.
    Policy,
    /// In a tool's own schema it is left to the tool.
    Tool,
}

impl<'a> Schema<'a> {
    pub(crate) fn compile(root: Node<'_, 'a>, strictness: Strictness) -> Self {
        let mut compiler =
            Compiler { base: root, strictness, nodes: Vec::new(), waiting: Vec::new(), targets: HashMap::new() };
        let root_id = compiler.add(root);
        compiler.targets.insert((address(root), "#"), root_id);
        let mut defaults = Vec::new();
        // A queue, because a chain of references can be far longer than the stack is deep.
        while let Some((id, node, base)) = compiler.waiting.pop() {
            compiler.base = base_of(node, base);
            let subschema = compiler.subschema(node);
            compiler.nodes.splice(id..=id, [subschema]);
            defaults.extend(node.get("default").map(|default| (id, default)));
        }
        let (mut schema, mut budget) = (Self { nodes: compiler.nodes, has_defaults: false }, Budget::default());
        for (id, default) in defaults {
            // Tools often say `default: null` of a string, to mean that it may be left out.
            if schema.drop_unfit_default(id, &mut budget) && !matches!(default.value, Value::Null) {
                default.fail::<()>("the default does not fit its own schema", "correct it, or remove it");
            }
        }
        schema.inherit_defaults();
        schema
    }
}

struct Compiler<'d, 'a> {
    /// What `#` means in the subschema that is being compiled.
    base: Node<'d, 'a>,
    strictness: Strictness,
    nodes: Vec<Subschema<'a>>,
    /// Each with the base around it.
    waiting: Vec<(Id, Node<'d, 'a>, Node<'d, 'a>)>,
    /// By the address of a base, and a reference under it.
    targets: HashMap<(usize, &'a str), Id>,
}

impl<'d, 'a> Compiler<'d, 'a> {
    fn add(&mut self, node: Node<'d, 'a>) -> Id {
        self.add_under(node, self.base)
    }

    fn add_under(&mut self, node: Node<'d, 'a>, base: Node<'d, 'a>) -> Id {
        self.waiting.push((self.nodes.len(), node, base));
        self.nodes.push(Subschema::default());
        self.nodes.len() - 1
    }

    fn add_all(&mut self, list: Node<'d, 'a>) -> Vec<Id> {
        list.items().map(|item| self.add(item)).collect()
    }

    fn unenforced<T>(&self, node: Node<'d, 'a>, focus: Focus<'a>, message: String, help: Option<String>) -> Option<T> {
        (self.strictness == Strictness::Policy).then(|| node.fail_at(focus, message, help))?
    }

    fn subschema(&mut self, node: Node<'d, 'a>) -> Subschema<'a> {
        if let Value::Bool(passes) = node.value {
            return Subschema { types: if passes { Types::ANY } else { Types::NONE }, ..Subschema::default() };
        }
        let mut types = types(node);
        if self.strictness == Strictness::Policy {
            keywords::check(node, types);
        }
        let mut checks = Vec::new();
        self.value_checks(node, &mut checks);
        self.list_checks(node, &mut checks);
        self.member_checks(node, &mut checks);
        self.combinations(node, &mut checks);
        let (min_length, max_length) = counts(node, "minLength", "maxLength").unwrap_or((0, usize::MAX));
        let range = node.value.get("format").and_then(Value::as_str).and_then(format::integer_range);
        if range.is_some() {
            types.0 &= !Types::FRACTION.0;
        }
        for (inclusive, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            if let (None, Some(Value::Bool(_))) = (node.value.get(inclusive), node.value.get(exclusive)) {
                self.needs(node, &[exclusive], &format!("`{inclusive}`"));
            }
        }
        let (least, greatest) = range.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
        Subschema {
            types,
            minimum: bound(node, "minimum", "exclusiveMinimum", 1.0, least),
            maximum: bound(node, "maximum", "exclusiveMaximum", -1.0, greatest),
            min_length,
            max_length,
            object: self.object(node),
            checks,
            default: node.value.get("default"),
        }
    }

    fn pattern(&self, node: Node<'d, 'a>, focus: Focus<'a>, source: &str) -> Option<Pattern> {
        node.document
            .patterns
            .compile(source, Dialect::JavaScript)
            .map_or_else(|message| self.unenforced(node, focus, message, None), Some)
    }

    fn value_checks(&mut self, node: Node<'d, 'a>, checks: &mut Vec<Check<'a>>) {
        let listed = node.get("enum").map(|values| values.items().map(|item| item.value).collect::<Vec<_>>());
        for values in listed.into_iter().chain(node.value.get("const").map(|value| vec![value])) {
            checks.push(Check::OneOfValues(node.document.arena.alloc_slice_copy(&values)));
        }
        if let Some(step) = node.get("multipleOf") {
            let positive = step.value.as_number().filter(|step| *step > 0.0);
            checks.extend(positive.or_else(|| step.expected("a number above 0", "")).map(Check::MultipleOf));
        }
        let pattern = node.get("pattern").and_then(|source| self.pattern(source, Focus::Value, source.text()?));
        checks.extend(self.format(node).map(Check::Format));
        checks.extend(pattern.map(Check::Pattern));
        let is_json = node.value.get("contentMediaType").and_then(Value::as_str) == Some("application/json");
        if is_json && node.value.get("contentEncoding").is_none() {
            checks.extend(node.get("contentSchema").map(|schema| Check::Content(self.add(schema))));
        } else {
            self.needs(node, &["contentSchema"], "`contentMediaType: application/json`, unencoded");
        }
    }

    fn format(&self, node: Node<'d, 'a>) -> Option<&'static format::Format> {
        let format = node.get("format")?;
        let name = format.text()?;
        // zod puts a second pattern, and then the first too, under `allOf`.
        let parts = node.value.get("allOf").and_then(Value::as_list).unwrap_or_default();
        let mut patterns = parts.iter().chain([&node.value]).filter_map(|part| part.get("pattern")?.as_str());
        let is_zods = format::is_zods(name) && patterns.clone().next().is_some();
        if is_zods || format::DESCRIPTIVE.contains(&name) || format::integer_range(name).is_some() {
            return None;
        }
        let Some(found) = format::find(name, self.strictness) else {
            let help = suggest(name, format::names()).or(Some("spell it out as a `pattern` instead".into()));
            return self.unenforced(format, Focus::Value, format!("the format {} is not enforced", Quoted(name)), help);
        };
        // A pattern that spells out the whole value says what is meant. One such as `@corp\.com$` only narrows.
        let is_whole = |source: &str| source.starts_with('^') && !source.starts_with("^.") && source.ends_with('$');
        (!patterns.any(|source| self.strictness == Strictness::Tool || is_whole(source))).then_some(found)
    }

    fn list_checks(&mut self, node: Node<'d, 'a>, checks: &mut Vec<Check<'a>>) {
        checks.extend(counts(node, "minItems", "maxItems").map(|(min, max)| Check::ItemCount(min, max)));
        let (prefix, rest) = match node.get("items") {
            Some(tuple) if tuple.value.as_list().is_some() => {
                checks.extend(
                    node.get("prefixItems").map(|list| Check::Items { prefix: self.add_all(list), rest: None }),
                );
                (Some(tuple), node.get("additionalItems"))
            }
            rest => {
                self.needs(node, &["additionalItems"], "`items` as a list");
                (node.get("prefixItems"), rest)
            }
        };
        if prefix.is_some() || rest.is_some() {
            let prefix = prefix.map(|list| self.add_all(list)).unwrap_or_default();
            checks.push(Check::Items { prefix, rest: rest.map(|rest| self.add(rest)) });
        }
        checks.extend((node.get("uniqueItems").and_then(Node::flag) == Some(true)).then_some(Check::UniqueItems));
        let count = |key| node.get(key).and_then(Node::count);
        match node.get("contains").map(|schema| self.add(schema)) {
            Some(schema) => {
                let (min, max) = (count("minContains").unwrap_or(1), count("maxContains").unwrap_or(usize::MAX));
                checks.push(Check::Contains { schema, min, max });
            }
            None => self.needs(node, &["minContains", "maxContains"], "`contains`"),
        }
    }

    fn needs(&self, node: Node<'d, 'a>, keywords: &[&str], partner: &str) {
        for (keyword, member) in keywords.iter().filter_map(|keyword| Some((keyword, node.get(keyword)?))) {
            self.unenforced::<()>(member, Focus::Key, format!("`{keyword}` does nothing without {partner}"), None);
        }
    }

    fn member_checks(&mut self, node: Node<'d, 'a>, checks: &mut Vec<Check<'a>>) {
        checks.extend(counts(node, "minProperties", "maxProperties").map(|(min, max)| Check::MemberCount(min, max)));
        checks.extend(node.get("propertyNames").map(|schema| Check::PropertyNames(self.add(schema))));
        let dependents = ["dependentRequired", "dependentSchemas", "dependencies"].map(|keyword| node.get(keyword));
        for (key, dependent) in dependents.into_iter().flatten().flat_map(Node::members) {
            checks.push(match dependent.value {
                Value::List(_) => Check::DependentKeys(key, dependent.texts()),
                _ => Check::DependentSchema(key, self.add(dependent)),
            });
        }
    }

    fn object(&mut self, node: Node<'d, 'a>) -> Option<Box<Object<'a>>> {
        let [declared, required, patterns, additional] =
            ["properties", "required", "patternProperties", "additionalProperties"].map(|keyword| node.get(keyword));
        declared.or(required).or(patterns).or(additional)?;
        let mut properties = Vec::new();
        for (name, schema) in declared.into_iter().flat_map(Node::members) {
            properties.push(Property { name, schema: Some(self.add(schema)), required: false });
        }
        for name in required.map(Node::texts).unwrap_or_default() {
            let at = properties.partition_point(|property| property.name < name);
            match properties.get_mut(at).filter(|property| property.name == name) {
                Some(property) => property.required = true,
                None => properties.insert(at, Property { name, schema: None, required: true }),
            }
        }
        let patterns = patterns.into_iter().flat_map(Node::members);
        let patterns =
            patterns.filter_map(|(source, schema)| Some((self.pattern(schema, Focus::Key, source)?, self.add(schema))));
        Some(Box::new(Object {
            patterns: patterns.collect(),
            additional: additional.map(|schema| self.add(schema)),
            required: properties.iter().filter(|property| property.required).count(),
            properties,
        }))
    }

    fn combinations(&mut self, node: Node<'d, 'a>, checks: &mut Vec<Check<'a>>) {
        checks.extend(node.get("$ref").and_then(|reference| self.reference(reference)).map(Check::Also));
        checks.extend(node.get("allOf").map(|list| self.add_all(list)).into_iter().flatten().map(Check::Also));
        checks.extend(node.get("anyOf").map(|list| Check::AnyOf(self.add_all(list))));
        checks.extend(node.get("oneOf").map(|list| Check::OneOf(self.add_all(list))));
        checks.extend(node.get("not").map(|schema| Check::Not(self.add(schema))));
        match keywords::CONDITIONAL.map(|keyword| node.get(keyword).map(|schema| self.add(schema))) {
            [Some(condition), then, otherwise] => checks.push(Check::If { condition, then, otherwise }),
            _ => self.needs(node, &["then", "else"], "`if`"),
        }
    }

    fn reference(&mut self, reference: Node<'d, 'a>) -> Option<Id> {
        let text = reference.text()?;
        let key = (address(self.base), text);
        if let Some(id) = self.targets.get(&key) {
            return Some(*id);
        }
        let step = |(node, base), segment| Some((follow(node, segment)?, base_of(node, base)));
        let mut segments = text.split('/');
        let start = (segments.next() == Some("#")).then_some((self.base, self.base));
        let Some((target, base)) = start.and_then(|start| segments.try_fold(start, step)) else {
            let help = "a reference points into the same schema, as `#/$defs/Name` does".into();
            return self.unenforced(reference, Focus::Value, format!("{} leads nowhere", Quoted(text)), Some(help));
        };
        let id = self.add_under(target, base);
        self.targets.insert(key, id);
        Some(id)
    }
}

/// A subschema with an `$id` that is no mere fragment is a schema of its own, and its references start at it.
fn base_of<'d, 'a>(node: Node<'d, 'a>, outer: Node<'d, 'a>) -> Node<'d, 'a> {
    let id = node.value.get("$id").and_then(Value::as_str);
    if id.is_some_and(|id| !id.is_empty() && !id.starts_with('#')) { node } else { outer }
}

fn address(node: Node) -> usize {
    node.value.as_map().map_or(0, |map| map.in_any_order().as_ptr().addr())
}

/// One segment of a JSON pointer in a URI fragment.
fn follow<'d, 'a>(node: Node<'d, 'a>, segment: &str) -> Option<Node<'d, 'a>> {
    let key = percent_encoding::percent_decode_str(segment).decode_utf8().ok()?.replace("~1", "/").replace("~0", "~");
    if node.value.as_list().is_some() { node.items().nth(key.parse().ok()?) } else { node.get(&key) }
}

fn types(node: Node) -> Types {
    let Some(declared) = node.get("type") else { return Types::ANY };
    let names = if declared.value.as_list().is_some() { declared.items().collect() } else { vec![declared] };
    // YAML reads an unquoted `null` as the value.
    let named = |name: Node| if let Value::Null = name.value { Some(Types::NULL) } else { name.one_of(&Types::NAMED) };
    let nullable = node.get("nullable").and_then(Node::flag).and_then(|nullable| nullable.then_some(Types::NULL));
    Types(names.into_iter().filter_map(named).chain(nullable).fold(0, |all, one| all | one.0))
}

fn counts(node: Node, min: &str, max: &str) -> Option<(usize, usize)> {
    let [min, max] = [min, max].map(|keyword| node.get(keyword).and_then(Node::count));
    min.or(max).map(|_| (min.unwrap_or(0), max.unwrap_or(usize::MAX)))
}

/// `inward` is the direction in which values pass. Draft 4 has a flag where later drafts have a number.
fn bound(node: Node, inclusive: &str, exclusive: &str, inward: f64, outermost: f64) -> Bound {
    let inclusive = node.get(inclusive).and_then(Node::number);
    let exclusive = node.get(exclusive).and_then(|keyword| match keyword.value {
        Value::Bool(strict) => inclusive.filter(|_| strict),
        _ => keyword.number(),
    });
    let strict =
        exclusive.map(|limit| Bound { limit, edge: if inward > 0.0 { limit.next_up() } else { limit.next_down() } });
    let limit = inclusive.filter(|limit| limit * inward > outermost * inward).unwrap_or(outermost);
    strict.filter(|strict| strict.edge * inward > limit * inward).unwrap_or(Bound { limit, edge: limit })
}
