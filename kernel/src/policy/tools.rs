//! Reads one tool.

use super::context::check_name;
use super::limits::Declared;
use super::order::in_order;
use super::{
    ApprovalTerms, Binding, Breaker, Compensation, Effect, Formula, Purpose, Reading, Resource, Rule, RuleKind,
    Sourced, Stated, Tool, Vouched, Voucher, sources,
};
use crate::expr::{Collection, Origin, Part, Scope, Template, Use, Variable, free_names};
use crate::schema::{Schema, Strictness};
use crate::value::document::{Focus, Node};
use crate::value::text::{Plain, Quoted, suggest};
use crate::value::{Builder, Value};

#[rustfmt::skip]
const KEYS: [&str; 18] = [
    "description", "effect", "roles", "args", "resource", "let", "rules", "unattended_if", "approval", "key",
    "idempotent", "ttl", "breaker", "compensate", "secret", "sources", "vouches", "result",
];
const RULE_KINDS: [(&str, RuleKind); 3] =
    [("require", RuleKind::Require), ("reject_if", RuleKind::RejectIf), ("escalate_if", RuleKind::EscalateIf)];

/// What a tool may refer to.
pub(super) struct Surroundings<'s, 'a> {
    pub(super) collections: &'a [Collection<'a>],
    /// The collections whose records are found by key.
    pub(super) keyed: &'a [&'a Collection<'a>],
    /// Sorted.
    pub(super) tool_names: &'s [&'a str],
    /// As the policy states them.
    pub(super) tools: Value<'a>,
}

/// `node` is null for a tool that only a contract names.
pub(super) fn read<'a>(
    builder: &mut Builder<'a>,
    around: &Surroundings<'_, 'a>,
    limits: &[&Declared<'_, 'a>],
    position: usize,
    name: &'a str,
    node: Node<'_, 'a>,
) -> Tool<'a> {
    let node = node.with_keys(&KEYS);
    node.get("description").map(Node::text);
    let effects = [("read", Effect::Read), ("write", Effect::Write), ("destructive", Effect::Destructive)];
    let effect = node.get("effect").and_then(|effect| effect.one_of(&effects)).unwrap_or_default();
    let schema = node.get("args").and_then(|args| match args.value {
        Value::Null => {
            args.fail_at(Focus::Key, "`args` holds nothing", Some("indent its schema under it, or remove it".into()))
        }
        _ => Some(Schema::compile(args, Strictness::Policy)),
    });
    let secret =
        node.get("secret").into_iter().flat_map(Node::items).filter_map(|item| secret(item, schema.as_ref())).collect();
    let resource = resource(builder, node.get("resource"), around.keyed);

    let scope = Scope::new(builder, &node.document.patterns, around.collections);
    let mut reader = Reader { scope, reads: Vec::new(), tests: Vec::new(), secret, secret_slots: Vec::new() };
    let bindings = node.get("let").map(|names| reader.bindings(names)).unwrap_or_default();
    let mut rules: Vec<_> =
        node.get("rules").into_iter().flat_map(Node::items).filter_map(|rule| reader.rule(rule)).collect();
    rules.extend(reader.unattended(node, effect));
    let own_tests = std::mem::take(&mut reader.tests);
    let limits = limits.iter().map(|limit| limit.compile(&mut reader)).collect();
    // A limit may cover other tools, whose arguments differ.
    reader.tests.retain(|stated| !stated.test.reads(Origin::Variable(Variable::Args)));
    reader.tests.extend(own_tests);
    let key = node.get("key").map(|key| reader.public_formula(key));
    let compensation = node.get("compensate").and_then(|undo| reader.compensation(undo, around.tool_names));
    let sources = node.get("sources").map(|stated| reader.sources(stated, schema.as_ref(), around)).unwrap_or_default();
    let vouches = node.get("vouches").map(|fields| reader.vouches(fields)).unwrap_or_default();
    reader.settle_purposes();

    let pointless = |key, why: &str| {
        node.get(key).map(|found| found.complain(Focus::Key, format!("`{key}` does nothing here"), why.to_owned()))
    };
    if effect == Effect::Read {
        _ = ["key", "idempotent", "compensate"].map(|key| pointless(key, "a read may always run again"));
    }
    if effect != Effect::Destructive {
        pointless("unattended_if", "add `effect: destructive`, or use an `escalate_if` rule");
        if sources.is_empty() && rules.iter().all(|rule| rule.kind != RuleKind::EscalateIf) {
            pointless("approval", "nothing escalates: add `effect: destructive`, or an `escalate_if` rule");
        }
    }
    let mut tool = Tool {
        name,
        position,
        place: node.place,
        effect,
        roles: node.get("roles").map(Node::texts),
        schema,
        resource,
        bindings,
        rules,
        sources,
        vouches,
        is_untrusted: node
            .get("result")
            .and_then(|result| result.one_of(&[("untrusted", true), ("trusted", false)]))
            .unwrap_or(false),
        limits,
        approval: node.get("approval").map(approval).unwrap_or_default(),
        key,
        idempotent: node.get("idempotent").and_then(Node::flag).unwrap_or(false),
        ttl: node.get("ttl").and_then(Node::duration),
        breaker: node.get("breaker").and_then(breaker),
        compensation,
        secret: reader.secret,
        slots: reader.scope.slots,
        reads: reader.reads,
        tests: reader.tests,
        ..Tool::default()
    };
    let reads = |wanted: fn(Origin) -> bool| tool.reads.iter().any(|reading| wanted(reading.read.origin));
    let per_flow = tool.limits.iter().flat_map(|limit| &limit.per).any(|per| matches!(per, super::Per::Flow));
    let needs_flow_id = per_flow
        || !tool.sources.is_empty()
        || reads(|origin| matches!(origin, Origin::Calls(_) | Origin::Flow | Origin::Input));
    tool.needs_gate = needs_flow_id || !tool.limits.is_empty() || reads(|origin| matches!(origin, Origin::Fetched(_)));
    let of_call = [Variable::Args, Variable::Contract];
    let reads_caller_or_time = tool
        .reads
        .iter()
        .any(|reading| matches!(reading.read.origin, Origin::Variable(read) if !of_call.contains(&read)));
    Tool { needs_flow_id, reads_caller_or_time, ..tool }
}

/// The position among the sorted `tool_names` of the tool that `node` names.
pub(super) fn position_of(node: Node, tool_names: &[&str]) -> Option<usize> {
    let name = node.text()?;
    tool_names.binary_search(&name).ok().or_else(|| {
        node.fail_at(Focus::Value, format!("unknown tool {}", Quoted(name)), suggest(name, tool_names.iter().copied()))
    })
}

fn secret<'a>(item: Node<'_, 'a>, schema: Option<&Schema<'a>>) -> Option<&'a str> {
    let name = item.text()?;
    match schema.and_then(|schema| schema.lacking(&[Part::Field(name, 0)])) {
        _ if name.contains('.') => item.fail("a secret is a whole argument", "name the argument that holds this field"),
        Some(lacking) => item.fail_at(
            Focus::Value,
            format!("the tool has no argument {}", Quoted(name)),
            suggest(name, lacking.known),
        ),
        None => Some(name),
    }
}

fn resource<'a>(
    builder: &mut Builder<'a>,
    node: Option<Node<'_, 'a>>,
    keyed: &'a [&'a Collection<'a>],
) -> Option<Resource<'a>> {
    let (argument, collection) = match node {
        Some(node) if node.value.as_map().is_some() => (node.with_keys(&["arg", "in"]).get("arg"), node.get("in")),
        argument => (argument, None),
    };
    let argument = argument.map_or(Some(builder.text("resource_id")), Node::text).filter(|name| *name != "none")?;
    let environment_key = builder.text("environment");
    let Some((node, name)) = collection.and_then(|node| Some((node, node.text()?))) else {
        return Some(Resource { argument, environment_key, collections: keyed });
    };
    let unknown = || {
        let help = suggest(name, keyed.iter().map(|collection| collection.name));
        node.fail_at(
            Focus::Value,
            format!("the Context Store has no collection of records named {}", Quoted(name)),
            help,
        )
    };
    keyed.iter().find(|collection| collection.name == name).or_else(unknown).map(|found| Resource {
        argument,
        environment_key,
        collections: std::slice::from_ref(found),
    })
}

fn approval<'a>(node: Node<'_, 'a>) -> ApprovalTerms<'a> {
    let node = node.with_keys(&["roles", "expires", "second_person"]);
    ApprovalTerms {
        roles: node.get("roles").map(Node::texts),
        expires: node.get("expires").and_then(Node::duration).unwrap_or(ApprovalTerms::default().expires),
        second_person: node.get("second_person").and_then(Node::flag).unwrap_or(false),
    }
}

fn breaker(node: Node) -> Option<Breaker> {
    let node = node.with_keys(&["failures", "cooldown"]);
    let failures = node
        .need("failures")
        .and_then(|count| count.count().filter(|n| *n > 0).or_else(|| count.expected("1 or more", "")));
    let cooldown = node.need("cooldown").and_then(Node::duration);
    Some(Breaker { failures: failures?, cooldown: cooldown? })
}

/// Compiles the expressions of one tool, and keeps what they read.
pub(super) struct Reader<'s, 'a> {
    scope: Scope<'s, 'a>,
    reads: Vec<Reading<'a>>,
    tests: Vec<Stated<'a>>,
    secret: Vec<&'a str>,
    /// The `let` names that are made from secret arguments.
    secret_slots: Vec<usize>,
}

impl<'a> Reader<'_, 'a> {
    /// Compiles a node's text, and gives the offset of a secret that it reads.
    fn compile<T>(
        &mut self,
        node: Node<'_, 'a>,
        with: impl FnOnce(&mut Scope<'_, 'a>, &'a str) -> T,
    ) -> (T, &'a str, Option<usize>) {
        let source = match node.value {
            Value::String(text) => text,
            Value::Bool(_) | Value::Number(_) => node.document.arena.alloc_str(&Plain(node.value).to_string()),
            _ => node
                .expected("an expression", "put it in quotes if it starts with `{` or `[`, or holds `: `")
                .unwrap_or("false"),
        };
        let compiled = with(&mut self.scope, source);
        let (errors, uses) = self.scope.take_findings();
        for error in errors {
            node.complain(Focus::Inside(source, error.at), error.message, error.help);
        }
        let secret_at = uses.iter().find(|read| self.is_secret(read)).map(|read| read.at);
        self.reads.extend(uses.into_iter().map(|read| Reading {
            read,
            source,
            place: node.place,
            purpose: Purpose::Decision,
        }));
        self.tests.extend(self.scope.tests.drain(..).map(|test| Stated { test, source, place: node.place }));
        (compiled, source, secret_at)
    }

    /// Sets the purpose of the reads from `first` on.
    fn read_for(&mut self, first: usize, purpose: Purpose) {
        self.reads.iter_mut().skip(first).for_each(|reading| reading.purpose = purpose);
    }

    /// A `let` decides if something that decides reads it, or if it looks up what may be missing.
    fn settle_purposes(&mut self) {
        let mut decides = vec![false; self.scope.slots];
        for Reading { read, purpose, .. } in &self.reads {
            if let Purpose::Binding(slot) = *purpose
                && let Some(decides) = decides.get_mut(slot)
            {
                *decides |=
                    matches!(read.origin, Origin::Fetched(_) | Origin::Fixed(_)) || read.path.contains(&Part::Each);
            }
        }
        // Backwards, so that all that reads a name is settled before the name is.
        for Reading { read, purpose, .. } in self.reads.iter_mut().rev() {
            if let Purpose::Binding(slot) = *purpose {
                *purpose = if decides.get(slot) == Some(&true) { Purpose::Decision } else { Purpose::Words };
            }
            if let Origin::Binding(slot) = read.origin
                && let Some(decides) = decides.get_mut(slot)
            {
                *decides |= *purpose == Purpose::Decision;
            }
        }
    }

    fn is_secret(&self, read: &Use) -> bool {
        match read.origin {
            Origin::Variable(Variable::Args) => {
                read.first_field().map_or(!self.secret.is_empty(), |field| self.secret.contains(&field))
            }
            Origin::Binding(slot) => self.secret_slots.contains(&slot),
            _ => false,
        }
    }

    /// For what is stored or shown, and so must not be made from a secret.
    fn public<T>(&mut self, node: Node<'_, 'a>, with: impl FnOnce(&mut Scope<'_, 'a>, &'a str) -> T) -> (T, &'a str) {
        let (compiled, source, secret_at) = self.compile(node, with);
        if let Some(at) = secret_at {
            node.complain(Focus::Inside(source, at), "this would store or show a secret argument", None);
        }
        (compiled, source)
    }

    fn condition(&mut self, node: Node<'_, 'a>) -> Formula<'a> {
        let (expr, source, _) = self.compile(node, |scope, source| scope.condition(source));
        Formula { expr, source, place: node.place }
    }

    pub(super) fn public_formula(&mut self, node: Node<'_, 'a>) -> Formula<'a> {
        let (expr, source) = self.public(node, |scope, source| scope.expression(source));
        Formula { expr, source, place: node.place }
    }

    pub(super) fn template(&mut self, node: Option<Node<'_, 'a>>) -> Option<Template<'a>> {
        let (node, first_read) = (node.filter(|node| node.text().is_some())?, self.reads.len());
        let (template, _) = self.public(node, |scope, source| scope.template(source));
        self.read_for(first_read, Purpose::Words);
        Some(template)
    }

    /// A map has no order, so each name is compiled after those that it reads.
    fn bindings(&mut self, names: Node<'_, 'a>) -> Vec<Binding<'a>> {
        let members: Vec<_> = names.members().collect();
        let needs = |(_, node): &(&str, Node<'_, 'a>)| {
            let mentions = node.value.as_str().map(free_names).unwrap_or_default().into_iter();
            mentions.filter_map(|name| members.binary_search_by_key(&name, |(name, _)| name).ok()).collect()
        };
        let mut bindings = Vec::new();
        for (position, is_ready) in in_order(members.iter().map(needs).collect()) {
            let Some(&(name, node)) = members.get(position) else { continue };
            check_name(node, Focus::Key, name);
            if self.scope.collection(name).is_some() {
                node.complain(
                    Focus::Key,
                    format!("`{name}` is already a collection"),
                    "choose another name".to_owned(),
                );
            } else if !is_ready {
                node.complain(Focus::Key, format!("`{name}` depends on a name that depends on itself"), None);
                self.scope.parameter(name);
                continue;
            }
            let first_read = self.reads.len();
            let ((slot, expr), source, secret_at) = self.compile(node, |scope, source| scope.binding(name, source));
            self.read_for(first_read, Purpose::Binding(slot));
            self.secret_slots.extend(secret_at.map(|_| slot));
            bindings.push(Binding { name, slot, formula: Formula { expr, source, place: node.place } });
        }
        bindings
    }

    fn rule(&mut self, node: Node<'_, 'a>) -> Option<Rule<'a>> {
        let known = ["require", "reject_if", "escalate_if", "reason", "feedback"];
        let node = node
            .value
            .as_map()
            .or_else(|| node.expected("a rule", "write `require: …`"))
            .map(|_| node.with_keys(&known))?;
        let mut stated = RULE_KINDS.into_iter().filter_map(|(key, kind)| Some((kind, node.get(key)?)));
        match (stated.next(), stated.next()) {
            (Some((kind, test)), None) => Some(Rule {
                kind,
                formula: self.condition(test),
                reason: self.template(node.get("reason")),
                feedback: self.template(node.get("feedback")),
            }),
            (_, Some((_, second))) => {
                second.fail_at(Focus::Key, "a rule has one test", Some("start a new rule with `- `".into()))
            }
            // The unknown key has been reported, and is most likely the test.
            _ if node.map().keys().any(|key| !known.contains(&key)) => None,
            _ => node.fail("the rule has no test", "add `require`, `reject_if` or `escalate_if`"),
        }
    }

    fn unattended(&mut self, tool: Node<'_, 'a>, effect: Effect) -> Option<Rule<'a>> {
        let effect = tool.get("effect").filter(|_| effect == Effect::Destructive)?;
        let test = tool.get("unattended_if").unwrap_or(Node { value: Value::Bool(false), ..effect });
        Some(Rule { kind: RuleKind::UnattendedIf, formula: self.condition(test), reason: None, feedback: None })
    }

    fn sources(
        &mut self,
        stated: Node<'_, 'a>,
        schema: Option<&Schema<'a>>,
        around: &Surroundings<'_, 'a>,
    ) -> Vec<Sourced<'a>> {
        let noted = |(sourced, node): (Sourced<'a>, Node<'_, 'a>)| {
            let (source, place, purpose) = (sourced.argument, node.place, Purpose::Decision);
            let argument = sources::as_read(source, schema);
            let input = sourced
                .vouchers
                .iter()
                .any(|voucher| matches!(voucher, Voucher::Input))
                .then(|| Use::of(Origin::Input, 0));
            self.reads.extend([argument].into_iter().chain(input).map(|read| Reading { read, source, place, purpose }));
            sourced
        };
        sources::read(stated, around).into_iter().map(noted).collect()
    }

    /// What is evaluated after a call has `result`, its own macros' names, fixed facts and one variable at most.
    fn keep_to(
        &self,
        node: Node<'_, 'a>,
        first_read: usize,
        result_slot: usize,
        also: Option<Variable>,
        complaint: &str,
    ) {
        let is_at_hand = |origin| match origin {
            Origin::Binding(slot) => slot >= result_slot,
            Origin::Variable(variable) => Some(variable) == also,
            other => matches!(other, Origin::Fixed(_)),
        };
        for reading in self.reads.iter().skip(first_read).filter(|reading| !is_at_hand(reading.read.origin)) {
            node.document.note(reading.mistake(reading.read.at, complaint.into(), None));
        }
    }

    /// They read `result` alone: a value from the arguments is the model's.
    fn vouches(&mut self, fields: Node<'_, 'a>) -> Vec<Vouched<'a>> {
        if !self.secret.is_empty() {
            let help = "an echo of a secret argument cannot be told from a value of the tool's own".to_owned();
            fields.complain(Focus::Key, "a tool with `secret` arguments cannot vouch", help);
        }
        let (result_slot, first_read) = (self.scope.parameter("result"), self.reads.len());
        let vouches = fields
            .members()
            .map(|(name, field)| Vouched { name, formula: self.public_formula(field), result_slot })
            .collect();
        self.keep_to(fields, first_read, result_slot, None, "`vouches` can read only `result`");
        vouches
    }

    /// Its arguments are made when the call succeeds, from `args` and `result` alone.
    fn compensation(&mut self, node: Node<'_, 'a>, tool_names: &[&'a str]) -> Option<Compensation<'a>> {
        let (tool_node, args) = match node.value {
            Value::Map(_) => (node.with_keys(&["tool", "args"]).need("tool")?, node.get("args")),
            _ => (node, None),
        };
        let tool = tool_node.text()?;
        position_of(tool_node, tool_names);
        if args.is_none() && !self.secret.is_empty() {
            return node.fail("this would store a secret argument", "list the compensating call's `args`");
        }
        let (result_slot, first_read) = (self.scope.parameter("result"), self.reads.len());
        let args = args.map(|args| args.members().map(|(name, value)| (name, self.public_formula(value))).collect());
        let complaint = "a compensation can read only `args` and `result`";
        self.keep_to(node, first_read, result_slot, Some(Variable::Args), complaint);
        Some(Compensation { tool, args, result_slot })
    }
}
