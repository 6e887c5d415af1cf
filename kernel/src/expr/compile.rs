//! Resolves names, folds constants, and notes what each expression reads.

use super::functions::{self, Function};
use super::operators::{Arithmetic, Comparison};
use super::parser::{self, Form, Syntax, Word};
use super::{
    Collection, Error, Eval, Expr, Fold, FoldKind, Kinds, Op, Operand, Origin, Part, Path, Relation, Root, Scope,
    Source, Test, Use, Variable,
};
use crate::value::pattern::Dialect;
use crate::value::text::{Quoted, suggest};
use crate::value::{Value, time};

/// Whether an expression could spell this name.
pub(crate) fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(super::lexer::is_word)
        && !["true", "false", "null", "in"].contains(&name)
}

/// The names that `source` mentions and no macro in it declares.
pub(crate) fn free_names(source: &str) -> Vec<&str> {
    fn gather<'t>(syntax: &Syntax<'t>) -> Vec<&'t str> {
        match &syntax.form {
            Form::Name(name) => vec![name],
            Form::Call { name: (name, _), method: true, args }
                if let ([range, Syntax { form: Form::Name(variable), .. }, body @ ..], Some(_)) =
                    (args.as_slice(), fold_kind(name)) =>
            {
                body.iter().flat_map(gather).filter(|name| name != variable).chain(gather(range)).collect()
            }
            form => form.children().iter().flat_map(gather).collect(),
        }
    }
    parser::parse(source).map(|syntax| gather(&syntax)).unwrap_or_default()
}

const MACROS: [(&str, FoldKind); 5] = [
    ("all", FoldKind::All),
    ("exists", FoldKind::Exists),
    ("exists_one", FoldKind::ExistsOne),
    ("filter", FoldKind::Collect),
    ("map", FoldKind::Collect),
];

fn fold_kind(name: &str) -> Option<FoldKind> {
    MACROS.into_iter().find(|(known, _)| *known == name).map(|(_, kind)| kind)
}

/// An operation, and what its value is a part of. The read is noted once it is known how far it goes.
type Traced<'a> = (Op<'a>, Option<Use<'a>>);

impl<'a> Scope<'_, 'a> {
    pub(crate) fn expression(&mut self, source: &'a str) -> Expr<'a> {
        Expr(self.parsed(source).map(|syntax| self.op(&syntax)).unwrap_or_default())
    }

    /// Compiles an expression that must be true or false.
    pub(crate) fn condition(&mut self, source: &'a str) -> Expr<'a> {
        Expr(self.parsed(source).map(|syntax| self.truth(&syntax)).unwrap_or_default())
    }

    /// Compiles a `let`, which later expressions can read by `name`.
    pub(crate) fn binding(&mut self, name: &'a str, source: &'a str) -> (usize, Expr<'a>) {
        let (op, alias) = self.parsed(source).map(|syntax| self.traced(&syntax)).unwrap_or_default();
        self.note(alias.clone(), false);
        (self.declare(name, alias), Expr(op))
    }

    /// Declares a name whose value the caller puts in the slot.
    pub(crate) fn parameter(&mut self, name: &'a str) -> usize {
        self.declare(name, None)
    }

    fn parsed(&mut self, source: &'a str) -> Option<Syntax<'a>> {
        self.source = source;
        parser::parse(source).map_err(|error| self.errors.push(error)).ok()
    }

    fn fail(&mut self, at: usize, message: String, help: impl Into<Option<String>>) -> Traced<'a> {
        self.errors.push(Error { at, message, help: help.into() });
        // Of no known value or kind, so that no second mistake is found in it.
        (Op::Dfid, None)
    }

    fn note(&mut self, read: Option<Use<'a>>, whole: bool) {
        self.uses.extend(read.map(|read| Use { whole, ..read }));
    }

    fn text(&self, syntax: &Syntax) -> &'a str {
        self.source.get(syntax.span.clone()).unwrap_or_default()
    }

    pub(super) fn op(&mut self, syntax: &Syntax<'a>) -> Op<'a> {
        let (op, read) = self.traced(syntax);
        self.note(read, true);
        op
    }

    /// For an operand of which only the size matters.
    fn sized(&mut self, syntax: &Syntax<'a>) -> Op<'a> {
        let (op, read) = self.listed(syntax);
        self.note_fit(syntax, read.clone(), Kinds::taken_by("size"));
        self.note(read, false);
        op
    }

    fn operand(&mut self, syntax: &Syntax<'a>) -> (Op<'a>, Operand<'a>) {
        let (op, read) = self.traced(syntax);
        self.note(read.clone(), true);
        let operand = read.map_or_else(|| Operand::of(&op), Operand::Read);
        (op, operand)
    }

    fn note_test(&mut self, whole: &Syntax, relation: Relation, operands: [Operand<'a>; 2]) {
        self.tests.push(Test { relation, operands, text: self.text(whole), at: whole.span.start });
    }

    /// An operand that must be of one of the `wanted` kinds.
    fn fitting(&mut self, syntax: &Syntax<'a>, wanted: Kinds) -> Op<'a> {
        let (op, read) = self.traced(syntax);
        self.note_fit(syntax, read.clone(), wanted);
        self.note(read, true);
        op
    }

    fn note_fit(&mut self, syntax: &Syntax, read: Option<Use<'a>>, wanted: Kinds) {
        if let Some(read) = read {
            self.note_test(syntax, Relation::Fit, [Operand::Read(read), Operand::Computed(wanted)]);
        }
    }

    fn truth(&mut self, syntax: &Syntax<'a>) -> Op<'a> {
        let (op, operand) = self.operand(syntax);
        if !matches!(operand, Operand::Computed(Kinds::BOOLEAN | Kinds::ANY)) {
            self.note_test(syntax, Relation::Truth, [operand, Operand::Computed(Kinds::BOOLEAN)]);
        }
        op
    }

    /// The caller's role or roles, if `syntax` names them. Only uses that are right for both ask for this.
    pub(super) fn role(&mut self, syntax: &Syntax) -> Option<Op<'a>> {
        self.is_free(syntax, "role").then(|| {
            self.uses.push(Use::of(Origin::Variable(Variable::Role), syntax.span.start));
            Op::Path(Box::new(Path { root: Root::Given(Variable::Role), steps: Vec::new(), text: "role" }))
        })
    }

    /// For a place that takes a list, where `role` is one.
    fn listed(&mut self, syntax: &Syntax<'a>) -> Traced<'a> {
        match self.role(syntax) {
            Some(role) => (Op::Call(&functions::ROLES, Box::new([role])), None),
            None => self.traced(syntax),
        }
    }

    fn ops(&mut self, all: &[Syntax<'a>]) -> Box<[Op<'a>]> {
        all.iter().map(|syntax| self.op(syntax)).collect()
    }

    fn traced(&mut self, syntax: &Syntax<'a>) -> Traced<'a> {
        let op = match &syntax.form {
            Form::Name(name) => return self.name(name, syntax.span.start),
            Form::Field(target, (name, at)) => {
                let name = self.builder.text(name);
                return self.step(syntax, target, Op::Constant(Value::String(name)), *at);
            }
            Form::Index(both) => {
                let [target, index] = &**both;
                let key = self.op(index);
                return self.step(syntax, target, key, index.span.start);
            }
            Form::Call { name, method, args } => return self.call(syntax, *name, *method, args),
            Form::Number(number) => Op::Constant(Value::Number(*number)),
            Form::Text(text) => Op::Constant(Value::String(self.builder.text(text))),
            Form::List(items) => Op::List(self.ops(items)),
            Form::Map(members) => match members.iter().step_by(2).find(|key| matches!(key.form, Form::Number(_))) {
                Some(key) => {
                    let help = "quote it; `map[7]` finds the key `'7'`".to_owned();
                    return self.fail(key.span.start, "a map's keys are strings".into(), help);
                }
                None => Op::Map(self.ops(members)),
            },
            Form::Unary("!", operand) => Op::Not(Box::new(self.truth(operand))),
            Form::Unary(_, operand) => {
                Op::Call(&functions::NEGATE, Box::new([self.fitting(operand, Kinds::NUMBER.or(Kinds::TIME))]))
            }
            Form::Choice(three) => Op::Choice(Box::new(three.each_ref().map(|syntax| self.op(syntax)))),
            Form::Binary(symbol, operands) => match operands.as_slice() {
                [left, right] if !matches!(*symbol, "&&" | "||") => self.binary(syntax, symbol, left, right),
                _ => Op::Logic(*symbol == "||", operands.iter().map(|operand| self.truth(operand)).collect()),
            },
        };
        (self.folded(op), None)
    }

    /// Evaluates now what depends on nothing. A failure is left to the decision, where `||` may absorb it.
    fn folded(&mut self, op: Op<'a>) -> Op<'a> {
        self.constant(&op).and_then(Result::ok).map_or(op, Op::Constant)
    }

    fn constant(&self, op: &Op<'a>) -> Option<Result<Value<'a>, String>> {
        let (Op::List(operands) | Op::Map(operands) | Op::Call(_, operands)) = op else { return None };
        let values: Option<Vec<_>> =
            operands.iter().map(|op| if let Op::Constant(value) = op { Some(*value) } else { None }).collect();
        let mut eval = Eval::new(self.builder.arena, 0, None);
        Some(eval.combine(op, self.builder.arena.alloc_slice_copy(&values?)).map_err(|fault| fault.to_string()))
    }

    fn is_free(&self, syntax: &Syntax, name: &str) -> bool {
        matches!(syntax.form, Form::Name(found) if found == name) && self.locals.iter().all(|local| local.name != name)
    }

    /// The collection that `syntax` names, if its records are found by key.
    fn keyed_collection(&mut self, syntax: &Syntax) -> Option<&'a Collection<'a>> {
        let Form::Name(name) = syntax.form else { return None };
        let collection = self.collection(name).filter(|_| self.is_free(syntax, name))?;
        match collection.source {
            Source::Fixed(value) => value.as_map().map(|_| {
                self.uses.push(Use::of(Origin::Fixed(collection.name), syntax.span.start));
                collection
            }),
            Source::Live | Source::Stored => {
                self.uses.push(Use::of(Origin::Fetched(collection.name), syntax.span.start));
                Some(collection)
            }
        }
    }

    fn name(&mut self, name: &'a str, at: usize) -> Traced<'a> {
        let path = |root| Op::Path(Box::new(Path { root, steps: Vec::new(), text: name }));
        if let Some((position, local)) = self.locals.iter().enumerate().rfind(|(_, local)| local.name == name) {
            let slot = Variable::ALL.len() + position;
            // A field named in another expression has no place in this one.
            let relocate =
                |part: &Part<'a>| if let Part::Field(name, _) = part { Part::Field(name, at) } else { *part };
            let alias =
                local.alias.as_ref().map(|read| Use { path: read.path.iter().map(relocate).collect(), at, ..*read });
            self.uses.push(Use::of(Origin::Binding(slot), at));
            return (path(Root::Slot(slot)), alias);
        }
        if let Some(variable) = Variable::ALL.into_iter().find(|variable| variable.name() == name) {
            let root = match variable {
                Variable::Role => return self.fail(at, "a caller may have several roles".into(), ROLE_HELP.to_owned()),
                Variable::Tenant => Root::Given(variable),
                _ => Root::Slot(variable as usize),
            };
            return (path(root), Some(Use::of(Origin::Variable(variable), at)));
        }
        match (name, self.collection(name).map(|found| found.source)) {
            ("true" | "false", _) => (Op::Constant(Value::Bool(name == "true")), None),
            ("null", _) => (Op::Constant(Value::Null), None),
            ("flow", _) => self.fail(at, "`flow` is not a value".into(), FLOW_HELP.to_owned()),
            (_, Some(Source::Fixed(value))) => {
                (path(Root::Computed(Op::Constant(value))), Some(Use::of(Origin::Fixed(name), at)))
            }
            (_, Some(_)) => {
                let help = format!("write `{name}[key]` or `key in {name}`");
                self.fail(at, format!("`{name}` is fetched one record at a time"), help)
            }
            (_, None) => {
                let help = suggest(name, self.names().chain(["true", "false", "null"]));
                self.fail(at, format!("unknown name {}", Quoted(name)), help)
            }
        }
    }

    /// `target.key` or `target[key]`.
    fn step(&mut self, whole: &Syntax, target: &Syntax<'a>, key: Op<'a>, at: usize) -> Traced<'a> {
        let text = self.text(whole);
        let part = if let Op::Constant(Value::String(name)) = key { Part::Field(name, at) } else { Part::Each };
        if self.is_free(target, "flow") {
            return match part {
                Part::Field("dfid", _) => (Op::Dfid, Some(Use::of(Origin::Flow, at))),
                Part::Field("tainted", _) => (Op::Tainted, Some(Use::of(Origin::Flow, at))),
                _ => self.fail(at, format!("unknown name {}", Quoted(text)), FLOW_HELP.to_owned()),
            };
        }
        if let Some(collection) = self.keyed_collection(target) {
            let is_fixed = matches!(collection.source, Source::Fixed(_));
            let read = is_fixed.then(|| Use::of(Origin::Fixed(collection.name), target.span.start).then(part));
            return (Op::Path(Box::new(Path { root: Root::Record(collection, key), steps: Vec::new(), text })), read);
        }
        let (op, read) = self.traced(target);
        let mut path = match op {
            Op::Path(path) | Op::Field(.., path) => path,
            computed => Box::new(Path { root: Root::Computed(computed), steps: Vec::new(), text }),
        };
        path.steps.push((key, self.text(target)));
        path.text = text;
        let op = match (&path.root, path.steps.len(), part) {
            (&Root::Slot(slot), 1, Part::Field(name, _)) => Op::Field(slot, name, path),
            _ => Op::Path(path),
        };
        (op, read.map(|read| read.then(part)))
    }

    fn binary(&mut self, whole: &Syntax, symbol: &str, left: &Syntax<'a>, right: &Syntax<'a>) -> Op<'a> {
        // A caller may have several roles, and `role == 'intern'` must not miss one of them.
        if let ("==" | "!=" | "in", Some((role, other))) =
            (symbol, [(left, right), (right, left)].into_iter().find(|(side, _)| self.is_free(side, "role")))
        {
            self.role(role);
            let (wanted, operand) = self.operand(other);
            self.note_test(whole, Relation::Role, [Operand::Computed(Kinds::STRING), operand]);
            let test = Op::HasRole(Box::new(wanted));
            return if symbol == "!=" { Op::Not(Box::new(test)) } else { test };
        }
        if symbol == "in"
            && let Some(collection) = self.keyed_collection(right)
        {
            return Op::HasRecord(collection, Box::new(self.op(left)));
        }
        if let Some(arithmetic) = Arithmetic::from_symbol(symbol).filter(|_| symbol != "+") {
            let wanted = if symbol == "-" { Kinds::NUMBER.or(Kinds::TIME) } else { Kinds::NUMBER };
            return Op::Arithmetic(arithmetic, Box::new([left, right].map(|side| self.fitting(side, wanted))));
        }
        let ((left, first), (right, second)) = (self.operand(left), self.operand(right));
        let operands = Box::new([left, right]);
        match symbol {
            "in" => self.note_test(whole, Relation::Membership, [first, second]),
            "==" | "!=" => self.note_test(whole, Relation::Equality, [first, second]),
            "+" => self.note_test(whole, Relation::Sum, [first, second]),
            _ => self.note_test(whole, Relation::Order, [first, second]),
        }
        match Comparison::from_symbol(symbol) {
            Some(comparison) => Op::Compare(comparison, operands),
            None if symbol == "+" => Op::Arithmetic(Arithmetic::Add, operands),
            None => Op::In(operands),
        }
    }

    fn call(&mut self, whole: &Syntax, (name, at): Word<'a>, method: bool, args: &[Syntax<'a>]) -> Traced<'a> {
        match (name, args) {
            (_, [flow, rest @ ..]) if method && self.is_free(flow, "flow") => match (name, rest) {
                ("calls", [Syntax { form: Form::Text(tool), span, .. }]) => {
                    let tool = self.builder.text(tool);
                    (Op::Calls(tool), Some(Use::of(Origin::Calls(tool), span.start)))
                }
                ("mentions", [value]) => (Op::Mentions(Box::new(self.op(value))), Some(Use::of(Origin::Input, at))),
                _ => self.fail(at, format!("unknown call {}", Quoted(self.text(whole))), FLOW_HELP.to_owned()),
            },
            ("has", [Syntax { form: Form::Field(target, (field, at)), .. }]) if !method => self.has(target, field, *at),
            ("has", _) => self.fail(at, "`has` takes one field".into(), "write `has(args.name)`".to_owned()),
            ("matches", [text, pattern]) => match (self.fitting(text, Kinds::STRING), self.op(pattern)) {
                (text, Op::Constant(Value::String(source))) => match self.patterns.compile(source, Dialect::Re2) {
                    Ok(pattern) => (Op::Matches(Box::new((text, pattern))), None),
                    Err(message) => self.fail(pattern.span.start, message, None),
                },
                _ => self.fail(pattern.span.start, "a pattern must be written out as a string".into(), None),
            },
            _ if let (true, Some(kind)) = (method, fold_kind(name)) => self.fold(kind, (name, at), args),
            _ => match functions::find(name) {
                Some(function) => self.function(function, at, args),
                None => {
                    let known = functions::names().chain(MACROS.map(|(name, _)| name)).chain(["has", "matches"]);
                    self.fail(at, format!("unknown function {}", Quoted(name)), suggest(name, known))
                }
            },
        }
    }

    fn has(&mut self, target: &Syntax<'a>, field: &str, at: usize) -> Traced<'a> {
        let field = self.builder.text(field);
        if let Some(collection) = self.keyed_collection(target) {
            return (Op::HasRecord(collection, Box::new(Op::Constant(Value::String(field)))), None);
        }
        let (target, read) = self.traced(target);
        self.note(read.map(|read| read.then(Part::Field(field, at))), false);
        (Op::Has(Box::new(target), field), None)
    }

    fn function(&mut self, function: &'static Function, at: usize, args: &[Syntax<'a>]) -> Traced<'a> {
        let op = match args {
            _ if !function.arity.contains(&args.len()) => {
                let message = format!("wrong number of arguments for `{}`", function.name);
                return self.fail(at, message, format!("write `{}`", function.usage));
            }
            [_, Syntax { form: Form::Text(zone), span, .. }]
                if function.name.starts_with("get") && time::parse_offset(zone).is_none() =>
            {
                return self.fail(
                    span.start,
                    "named time zones are not supported".into(),
                    format!("write `{}`", function.usage),
                );
            }
            [sized] if function.name == "size" => Op::Call(function, Box::new([self.sized(sized)])),
            [list, rest @ ..] if function.name == "join" && self.is_free(list, "role") => {
                Op::Call(function, [self.listed(list).0].into_iter().chain(self.ops(rest)).collect())
            }
            [first, rest @ ..] => {
                let first = self.fitting(first, Kinds::taken_by(function.name));
                Op::Call(function, [first].into_iter().chain(self.ops(rest)).collect())
            }
            [] => Op::Call(function, Box::new([])),
        };
        match self.constant(&op) {
            Some(Ok(value)) => (Op::Constant(value), None),
            Some(Err(message)) => self.fail(at, message, format!("write `{}`", function.usage)),
            None => (op, None),
        }
    }

    fn fold(&mut self, kind: FoldKind, (name, at): Word, args: &[Syntax<'a>]) -> Traced<'a> {
        let (range, variable, test, image) = match (name, args) {
            ("map", [range, variable, image]) => (range, variable, None, Some(image)),
            ("map", [range, variable, test, image]) => (range, variable, Some(test), Some(image)),
            (_, [range, variable, test]) => (range, variable, Some(test), None),
            _ => {
                return self.fail(
                    at,
                    format!("wrong number of arguments for `{name}`"),
                    format!("write `list.{name}(x, …)`"),
                );
            }
        };
        let variable = match variable.form {
            Form::Name(name) if is_name(name) => name,
            _ => return self.fail(variable.span.start, "expected a name for the item".into(), None),
        };
        let weight = test.into_iter().chain(image).map(size).sum();
        let (range_syntax, (range, read)) = (range, self.listed(range));
        self.note_fit(range_syntax, read.clone(), Kinds::CONTAINER);
        self.note(read.clone(), false);
        let slot = self.declare(variable, read.clone().map(|read| read.then(Part::Each)));
        let test = test.map_or(Op::Constant(Value::Bool(true)), |test| self.truth(test));
        let image = image.map(|image| self.op(image));
        self.locals.pop();
        // What `filter` keeps are still items of its range.
        (Op::Fold(Box::new(Fold { kind, range, slot, test, image, weight })), read.filter(|_| name == "filter"))
    }
}

const ROLE_HELP: &str = "write `role == 'x'`, `role in list` or `role.exists(r, …)`";
const FLOW_HELP: &str = "rules can read `flow.calls('tool')`, `flow.mentions(value)`, `flow.tainted` and `flow.dfid`";

fn size(syntax: &Syntax) -> usize {
    1 + syntax.form.children().iter().map(size).sum::<usize>()
}
