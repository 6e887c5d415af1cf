//! Evaluates compiled expressions.

use std::fmt::{self, Display};

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::{Collection, Expr, Fold, FoldKind, Op, Path, Root, Source, Variable};
use crate::bounds::{self, Budget, OutOfSteps};
use crate::value::text::{Brief, Plain, Quoted};
use crate::value::{Map, Value};

/// What lies outside the policy. A stateless check has none.
pub(crate) trait World<'a> {
    /// The record with this key. Records of fixed collections pass here too, so that they are noted.
    fn record(&self, collection: &'a Collection<'a>, key: &'a str) -> Result<Option<&'a Value<'a>>, Fault<'a>>;

    /// How many calls of `tool` have succeeded in the flow.
    fn call_count(&self, tool: &'a str) -> Result<usize, Fault<'a>>;

    /// Some of those calls, oldest first, ending just before position `end`.
    fn calls_before(&self, tool: &'a str, end: usize) -> Result<&'a [Value<'a>], Fault<'a>>;

    fn dfid(&self) -> &'a str;

    fn is_tainted(&self) -> Result<bool, Fault<'a>>;

    /// Whether the user has said these words.
    fn was_said(&self, words: &str) -> Result<bool, Fault<'a>>;
}

/// Why an expression has no value. It is a reference, and is put into words only if somebody reads them.
pub(crate) type Fault<'a> = &'a Cause<'a>;

#[derive(Debug)]
pub(crate) enum Cause<'a> {
    NoRecord {
        collection: &'a str,
        key: Value<'a>,
    },
    NoMember {
        holder: &'a str,
        key: Value<'a>,
    },
    /// What was wanted, and the value that is not that.
    Unfit(&'static str, Value<'a>),
    /// What was tried, on values of which types.
    Mismatch(&'a str, &'a [Value<'a>]),
    NotGiven(Variable),
    Other(&'a str),
    OutOfSteps,
}

impl Display for Cause<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoRecord { collection, key } => write!(out, "`{collection}` has no record {}", Quoted(Plain(*key))),
            Self::NoMember { holder, key } => write!(out, "{} has no {}", Quoted(holder), Quoted(Plain(*key))),
            Self::Unfit(wanted, found) => write!(out, "expected {wanted}, found {}", Quoted(Plain(*found))),
            Self::Mismatch(action, values) => {
                let kinds: Vec<_> = values.iter().map(|value| value.kind()).collect();
                write!(out, "`{}` does not apply to {}", Brief(action), kinds.join(" and "))
            }
            Self::NotGiven(variable) => write!(out, "the call has no {}", variable.name()),
            Self::Other(message) => out.write_str(message),
            Self::OutOfSteps => write!(out, "the decision takes more than {} steps", bounds::STEPS),
        }
    }
}

impl From<OutOfSteps> for Fault<'_> {
    fn from(_: OutOfSteps) -> Self {
        &Cause::OutOfSteps
    }
}

/// Values travel by reference: copying one that was just written stalls the processor.
type Outcome<'a, T = &'a Value<'a>> = Result<T, Fault<'a>>;

/// Reads kept for one step of a trace.
const TRACED_READS: usize = 32;

pub(crate) struct Eval<'w, 'a> {
    pub(crate) arena: &'a Bump,
    slots: &'a mut [&'a Value<'a>],
    pub(crate) budget: Budget,
    world: Option<&'w dyn World<'a>>,
    /// The last record found, since `allowed_environments` and a `let` often want the same.
    last_found: Option<(&'a Collection<'a>, &'a str, &'a Value<'a>)>,
    /// When tracing: the text of each path that was read, and its first value.
    pub(crate) reads: Option<Vec<(&'a str, Value<'a>)>>,
}

impl<'w, 'a> Eval<'w, 'a> {
    #[inline(always)]
    pub(crate) fn new(arena: &'a Bump, slots: usize, world: Option<&'w dyn World<'a>>) -> Self {
        let slots = arena.alloc_slice_fill_copy(slots, &Value::Null);
        Self { arena, slots, budget: Budget::default(), world, last_found: None, reads: None }
    }

    #[inline(always)]
    pub(crate) fn evaluate(&mut self, expr: &'a Expr<'a>) -> Outcome<'a> {
        self.value(&expr.0)
    }

    #[inline(always)]
    pub(crate) fn holds(&mut self, expr: &'a Expr<'a>) -> Outcome<'a, bool> {
        self.test(&expr.0)
    }

    #[inline(always)]
    fn slot(&self, slot: usize) -> &'a Value<'a> {
        self.slots.get(slot).copied().unwrap_or(&Value::Null)
    }

    #[inline(always)]
    pub(crate) fn assign(&mut self, slot: usize, value: &'a Value<'a>) {
        if let Some(slot) = self.slots.get_mut(slot) {
            *slot = value;
        }
    }

    /// Faults that a macro absorbs stay in the arena, so each is paid for.
    #[cold]
    pub(crate) fn fault(&mut self, cause: Cause<'a>) -> Fault<'a> {
        _ = self.budget.spend(4);
        self.arena.alloc(cause)
    }

    #[cold]
    pub(super) fn mismatch(&mut self, action: &'a str, values: &[Value<'a>]) -> Fault<'a> {
        self.fault(Cause::Mismatch(action, self.arena.alloc_slice_copy(values)))
    }

    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        collection: &'a Collection<'a>,
        key: &'a str,
    ) -> Outcome<'a, Option<&'a Value<'a>>> {
        let record = match (self.last_found, self.world, &collection.source) {
            (Some((last, last_key, record)), ..) if std::ptr::eq(last, collection) && std::ptr::eq(last_key, key) => {
                return Ok(Some(record));
            }
            (_, None, Source::Fixed(records)) => records.member(key),
            _ => self.world()?.record(collection, key)?,
        };
        self.last_found = record.map(|record| (collection, key, record));
        Ok(record)
    }

    fn world(&self) -> Outcome<'a, &'w dyn World<'a>> {
        self.world.ok_or(&Cause::Other("this needs a gate"))
    }

    #[inline(always)]
    fn value(&mut self, op: &'a Op<'a>) -> Outcome<'a> {
        match op {
            Op::Constant(value) => Ok(value),
            Op::Field(slot, key, _) if let (Some(member), None) = (self.slot(*slot).member(key), &self.reads) => {
                Ok(member)
            }
            _ => self.value_uncommon(op),
        }
    }

    #[inline(never)]
    fn value_uncommon(&mut self, op: &'a Op<'a>) -> Outcome<'a> {
        match op {
            Op::Path(path) | Op::Field(.., path) => self.path(path),
            _ => self.compute(op).map(|value| &*self.arena.alloc(value)),
        }
    }

    #[inline(always)]
    fn test(&mut self, op: &'a Op<'a>) -> Outcome<'a, bool> {
        match op {
            Op::Compare(comparison, both) => {
                let [left, right] = &**both;
                let (left, right) = (self.value(left)?, self.value(right)?);
                comparison.apply(self, left, right)
            }
            _ => self.test_uncommon(op),
        }
    }

    #[inline(never)]
    pub(super) fn test_uncommon(&mut self, op: &'a Op<'a>) -> Outcome<'a, bool> {
        match op {
            Op::In(both) => {
                let [item, holder] = &**both;
                match (self.value(item)?, self.value(holder)?) {
                    (item, Value::List(items)) => Ok(item.is_among(items, &mut self.budget)?),
                    (key, Value::Map(map)) => Ok(map.find(self.key(key)?).is_some()),
                    (item, other) => Err(self.mismatch("in", &[*item, *other])),
                }
            }
            Op::Logic(settles, operands) => {
                let mut outcome = Ok(!settles);
                for operand in operands {
                    match self.test(operand) {
                        Ok(value) if value == *settles => return Ok(value),
                        other => outcome = outcome.and(other),
                    }
                }
                outcome
            }
            _ => self.test_rare(op),
        }
    }

    fn test_rare(&mut self, op: &'a Op<'a>) -> Outcome<'a, bool> {
        match op {
            Op::Compare(..) => self.test(op),
            Op::Not(operand) => Ok(!self.test_uncommon(operand)?),
            Op::Has(target, field) => match self.operand(target)? {
                Value::Map(map) => Ok(map.find(field).is_some()),
                other => Err(self.mismatch("has", &[*other])),
            },
            Op::HasRecord(collection, key) => {
                let key = self.operand(key).and_then(|key| self.key(key))?;
                Ok(self.record(collection, key)?.is_some())
            }
            Op::HasRole(wanted) => {
                let (held, wanted) = (self.given(Variable::Role)?, self.operand(wanted)?);
                self.note("role", *held);
                for role in held.one_or_many() {
                    let listed = role.as_str().and_then(|role| wanted.get(role)).is_some();
                    if listed || role.is_among(wanted.one_or_many(), &mut self.budget)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Op::Matches(operands) => match self.operand(&operands.0)? {
                Value::String(text) => Ok(operands.1.is_match(text, &mut self.budget)?),
                other => Err(self.mismatch("matches", &[*other])),
            },
            _ => match self.operand(op)? {
                Value::Bool(flag) => Ok(*flag),
                other => Err(self.fault(Cause::Unfit("true or false", *other))),
            },
        }
    }

    /// [`value`](Self::value) where speed matters less than size.
    #[inline(never)]
    pub(super) fn operand(&mut self, op: &'a Op<'a>) -> Outcome<'a> {
        self.value(op)
    }

    fn compute(&mut self, op: &'a Op<'a>) -> Outcome<'a, Value<'a>> {
        match op {
            Op::Constant(_) | Op::Path(_) | Op::Field(..) => self.operand(op).copied(),
            Op::Arithmetic(arithmetic, both) => {
                let [left, right] = &**both;
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                arithmetic.apply(self, *left, *right)
            }
            Op::Choice(three) => {
                let [condition, then, otherwise] = &**three;
                let chosen = if self.test_uncommon(condition)? { then } else { otherwise };
                self.operand(chosen).copied()
            }
            Op::Call(function, operands) if let ("size", [Op::Calls(tool)]) = (function.name, &**operands) => {
                Ok(Value::Number(self.world()?.call_count(tool)? as f64))
            }
            Op::List(operands) | Op::Map(operands) | Op::Call(_, operands) => {
                let values =
                    { self.arena }.alloc_slice_try_fill_iter(operands.iter().map(|op| self.operand(op).copied()))?;
                self.combine(op, values)
            }
            Op::Fold(fold) => self.fold(fold),
            Op::Calls(tool) => self.calls(tool).map(Value::List),
            Op::Tainted => {
                let tainted = Value::Bool(self.world()?.is_tainted()?);
                self.note("flow.tainted", tainted);
                Ok(tainted)
            }
            Op::Mentions(value) => match *self.operand(value)? {
                said @ (Value::String(_) | Value::Number(_)) => {
                    self.budget.spend(bounds::STEPS / bounds::FACTS)?;
                    Ok(Value::Bool(self.world()?.was_said(&Plain(said).to_string())?))
                }
                other => Err(self.mismatch("mentions", &[other])),
            },
            Op::Dfid => Ok(Value::String(self.world()?.dfid())),
            Op::Compare(..)
            | Op::In(_)
            | Op::Not(_)
            | Op::Logic(..)
            | Op::Has(..)
            | Op::HasRecord(..)
            | Op::HasRole(_)
            | Op::Matches(_) => self.test_uncommon(op).map(Value::Bool),
        }
    }

    /// Finishes a list, a map or a call whose operands have these values.
    pub(super) fn combine(&mut self, op: &Op<'a>, values: &'a [Value<'a>]) -> Outcome<'a, Value<'a>> {
        match op {
            Op::Call(function, _) => {
                (function.apply)(self, values)?.ok_or_else(|| self.mismatch(function.name, values))
            }
            Op::Map(_) => {
                // A number would come back from a macro as text, and then equal no number.
                let entries = { self.arena }.alloc_slice_try_fill_iter(values.as_chunks().0.iter().map(
                    |[key, value]| match key {
                        Value::String(_) => self.key(key).map(|key| (key, *value)),
                        _ => Err(self.fault(Cause::Unfit("a string as key", *key))),
                    },
                ))?;
                let map = Map::new(self.arena, entries).map(Value::Map);
                map.map_err(|key| self.fault(Cause::Unfit("each key once", Value::String(key))))
            }
            _ => Ok(Value::List(values)),
        }
    }

    /// JSON's keys are strings, so a whole number finds the key that spells it.
    #[inline(always)]
    pub(crate) fn key(&mut self, key: &Value<'a>) -> Outcome<'a, &'a str> {
        match *key {
            Value::String(key) if key.len() < 4 * bounds::BYTES_PER_STEP => Ok(key),
            _ => self.key_uncommon(*key),
        }
    }

    #[cold]
    fn key_uncommon(&mut self, key: Value<'a>) -> Outcome<'a, &'a str> {
        match key {
            Value::String(key) => Ok(self.budget.scan(key.len()).map(|()| key)?),
            Value::Number(number) if number.fract() == 0.0 => Ok(self.spell(key)),
            other => Err(self.fault(Cause::Unfit("a string or a whole number as key", other))),
        }
    }

    #[inline(never)]
    pub(super) fn spell(&mut self, value: Value) -> &'a str {
        self.arena.alloc_str(&Plain(value).to_string())
    }

    fn given(&mut self, variable: Variable) -> Outcome<'a> {
        match self.slot(variable as usize) {
            Value::Null => Err(self.fault(Cause::NotGiven(variable))),
            value => Ok(value),
        }
    }

    #[inline(always)]
    fn path(&mut self, path: &'a Path<'a>) -> Outcome<'a> {
        let mut value = match &path.root {
            Root::Slot(slot) => self.slot(*slot),
            Root::Given(variable) => self.given(*variable)?,
            Root::Computed(op) => self.operand(op)?,
            Root::Record(collection, key) => {
                let key = self.value(key)?;
                let text = self.key(key)?;
                match self.record(collection, text)? {
                    Some(record) => record,
                    None => return Err(self.fault(Cause::NoRecord { collection: collection.name, key: *key })),
                }
            }
        };
        for (key, holder) in &path.steps {
            value = self.member(value, key, holder)?;
        }
        if self.reads.is_some() {
            self.note(path.text, *value);
        }
        Ok(value)
    }

    fn member(&mut self, target: &'a Value<'a>, key: &'a Op<'a>, holder: &'a str) -> Outcome<'a> {
        let key = self.value(key)?;
        let member = match (target, *key) {
            (Value::Map(_), _) => target.member(self.key(key)?),
            (Value::List(items), Value::Number(index)) if index >= 0.0 && index.fract() == 0.0 => {
                items.get(index as usize)
            }
            _ => None,
        };
        member.ok_or_else(|| self.fault(Cause::NoMember { holder, key: *key }))
    }

    #[cold]
    pub(crate) fn note(&mut self, text: &'a str, value: Value<'a>) {
        if let Some(reads) =
            self.reads.as_mut().filter(|reads| reads.len() < TRACED_READS && reads.iter().all(|read| read.0 != text))
        {
            reads.push((text, value));
        }
    }

    fn calls(&mut self, tool: &'a str) -> Outcome<'a, &'a [Value<'a>]> {
        let mut end = self.world()?.call_count(tool)?;
        self.budget.spend(end)?;
        let mut newest_first = ArenaVec::with_capacity_in(end, self.arena);
        while let Some(page) = self.next_calls(tool, &mut end)? {
            newest_first.extend(page.iter().rev());
        }
        newest_first.reverse();
        Ok(newest_first.into_bump_slice())
    }

    fn next_calls(&mut self, tool: &'a str, end: &mut usize) -> Outcome<'a, Option<&'a [Value<'a>]>> {
        if *end == 0 {
            return Ok(None);
        }
        let page = self.world()?.calls_before(tool, *end)?;
        *end = end.checked_sub(page.len().max(1)).ok_or(&Cause::Other("the flow's history is damaged"))?;
        Ok(Some(page))
    }

    fn fold(&mut self, fold: &'a Fold<'a>) -> Outcome<'a, Value<'a>> {
        if let FoldKind::All | FoldKind::Exists = fold.kind {
            return self.quantify(fold, fold.kind == FoldKind::Exists).map(Value::Bool);
        }
        let mut kept = ArenaVec::new_in(self.arena);
        for item in self.range(&fold.range)? {
            if self.test_item(fold, item)? {
                kept.push(*fold.image.as_ref().map_or(Ok(item), |image| self.operand(image))?);
            }
        }
        Ok(if fold.kind == FoldKind::Collect {
            Value::List(kept.into_bump_slice())
        } else {
            Value::Bool(kept.len() == 1)
        })
    }

    /// Like `||` and `&&`, an item that settles the answer absorbs the faults of the others.
    fn quantify(&mut self, fold: &'a Fold<'a>, settles: bool) -> Outcome<'a, bool> {
        // History is searched from its newest page, so a recent call is found however long the flow is.
        let (mut page, tool, mut end) = match fold.range {
            Op::Calls(tool) => (Some([].as_slice()), tool, self.world()?.call_count(tool)?),
            _ => (Some(self.range(&fold.range)?), "", 0),
        };
        let mut outcome = Ok(!settles);
        while let Some(items) = page {
            for item in items {
                match self.test_item(fold, item) {
                    Ok(value) if value == settles => return Ok(value),
                    Err(Cause::OutOfSteps) => return Err(&Cause::OutOfSteps),
                    other => outcome = outcome.and(other),
                }
            }
            page = self.next_calls(tool, &mut end)?;
        }
        outcome
    }

    fn test_item(&mut self, fold: &'a Fold<'a>, item: &'a Value<'a>) -> Outcome<'a, bool> {
        self.budget.spend(fold.weight)?;
        self.assign(fold.slot, item);
        self.test(&fold.test)
    }

    fn range(&mut self, range: &'a Op<'a>) -> Outcome<'a, &'a [Value<'a>]> {
        match *self.operand(range)? {
            Value::List(items) => Ok(items),
            Value::Map(map) => {
                self.budget.spend(map.len())?;
                Ok(self.arena.alloc_slice_fill_iter(map.keys().map(Value::String)))
            }
            other => Err(self.fault(Cause::Unfit("a list or a map", other))),
        }
    }
}
