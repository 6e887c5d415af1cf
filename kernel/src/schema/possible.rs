//! What a schema lets an argument be. The answer may hold too much, and never too little.

use super::{Check, Id, Schema, Types};
use crate::expr::{Kinds, Part};
use crate::value::Value;

/// Subschemas looked at for one answer, since references may go round in a circle.
const VISITS: usize = 200;

/// The kinds of a value, and the values themselves if they are listed.
type Possible<'a> = (Kinds, Option<Vec<Value<'a>>>);

const ANYTHING: Possible = (Kinds::ANY, None);
const NOTHING: Possible = (Kinds::NONE, Some(Vec::new()));

impl<'a> Schema<'a> {
    pub(crate) fn possible(&self, path: &[Part]) -> Possible<'a> {
        self.possible_at(0, path, &mut { VISITS })
    }

    fn possible_at(&self, id: Id, path: &[Part], visits: &mut usize) -> Possible<'a> {
        let Some(node) = self.nodes.get(id).filter(|_| *visits > 0) else { return ANYTHING };
        *visits -= 1;
        let is_map = node.types.has(Types::OBJECT);
        let (mut kinds, mut values) = match path {
            [] => (node.types.kinds(), None),
            [Part::Field(name, _), rest @ ..] if is_map => {
                let property = node.object.as_ref().and_then(|object| object.property(name)?.schema);
                property.map_or(ANYTHING, |id| self.possible_at(id, rest, visits))
            }
            [Part::Each, ..] if is_map || node.types.has(Types::ARRAY) => ANYTHING,
            _ => NOTHING,
        };
        for check in &node.checks {
            let narrower = match (check, path) {
                (Check::OneOfValues(listed), []) => (Kinds::of_all(listed), Some(listed.to_vec())),
                (Check::Items { prefix, rest: Some(id) }, [Part::Each, rest @ ..]) if prefix.is_empty() && !is_map => {
                    self.possible_at(*id, rest, visits)
                }
                (Check::Also(id), _) => self.possible_at(*id, path, visits),
                (Check::AnyOf(choices) | Check::OneOf(choices), _) => choices.iter().fold(NOTHING, |all, id| {
                    let one = self.possible_at(*id, path, visits);
                    let values = all.1.zip(one.1).map(|(all, one)| [all, one].concat());
                    (Kinds(all.0.0 | one.0.0), values)
                }),
                _ => continue,
            };
            (kinds, values) = (Kinds(kinds.0 & narrower.0.0), values.or(narrower.1));
        }
        (kinds, values.or_else(|| (kinds == Kinds::NULL).then(|| vec![Value::Null])))
    }
}

impl Types {
    fn kinds(self) -> Kinds {
        let pairs = [
            (Self::NULL, Kinds::NULL),
            (Self::BOOLEAN, Kinds::BOOLEAN),
            (Self::NUMBER, Kinds::NUMBER),
            (Self::STRING, Kinds::STRING),
            (Self::ARRAY, Kinds::CONTAINER),
            (Self::OBJECT, Kinds::CONTAINER),
        ];
        Kinds(pairs.iter().filter(|(types, _)| self.0 & types.0 != 0).fold(0, |all, (_, kinds)| all | kinds.0))
    }
}
