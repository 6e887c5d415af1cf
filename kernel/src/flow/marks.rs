//! What a flow and its children have been told, and by whom.
//!
//! Each word of the user's and each value that a result vouches for is a record under its digest, so a
//! lookup costs the same however long the flow is.

use std::collections::HashSet;

use bumpalo::Bump;
use foldhash::fast::FixedState;
use percent_encoding::percent_decode_str;

use super::enter;
use crate::digest;
use crate::expr::Eval;
use crate::policy::{Tool, field_name};
use crate::protocol::{Hear, Millis};
use crate::records::{Space, Work, Worked};
use crate::value::links::{links, whole_link};
use crate::value::words::{comparable, folded, keys_and_leaves, leaves, readings};
use crate::value::{Value, json};

pub(crate) const MARKS: &str = "mark";
/// The source that the user's links and words are marked under.
pub(super) const INPUT: &str = "input";
/// Of one text, this many words or values are marked. Later ones vouch for nothing.
const MOST_MARKS: usize = 20_000;
/// The newest places at which a word is known to stand.
const PLACES: usize = 64;
/// A value of more words is never the user's.
const PHRASE_WORDS: usize = 200;
/// The first results and the latest, of each this many, are kept as sketches of their words.
const SKETCHES: usize = 32;
/// A longer value counts as an echo wherever it stands in an argument, and a shorter one as a whole word.
const SHORTEST_ECHO: usize = 6;

/// When it was last written, and its numbers or text. Pruning reads the first.
pub(crate) type Mark = (Millis, Vec<usize>, String);

pub(crate) struct Marks<'m> {
    pub(crate) work: &'m Work<'m>,
    pub(crate) space: &'m Space,
    pub(crate) root: &'m str,
}

/// Notes a message of the user's, once.
pub(crate) fn hear(work: &Work, Hear { flow, id, text }: &Hear) -> Worked<()> {
    if !work.policy()?.reads_input {
        return Ok(());
    }
    let space = &work.space(flow.caller.tenant.as_deref());
    let chain = enter(work, space, flow)?;
    let (marks, name) = (Marks { work, space, root: chain.root() }, ["message", id, text]);
    if marks.get(&name)?.is_none() {
        marks.put(&name, Vec::new(), "");
        marks.note_input(text)?;
    }
    Ok(())
}

impl Marks<'_> {
    fn key(&self, name: &[&str]) -> String {
        // The user's words may be secret arguments.
        let key = self.work.secret_key.filter(|_| self.work.policy.is_some_and(|policy| policy.has_secrets));
        let name = [&[self.root], name].concat();
        self.space.key(MARKS, &[self.root, &key.map_or_else(|| digest::short(&name), |key| digest::keyed(key, &name))])
    }

    fn get(&self, name: &[&str]) -> Worked<Option<Mark>> {
        self.work.records.get(&self.key(name))
    }

    fn put(&self, name: &[&str], numbers: Vec<usize>, text: &str) {
        self.work.records.put(&self.key(name), &(self.work.now, numbers, text));
    }

    /// Gives the count so far, and adds to it.
    fn count(&self, name: &str, more: usize) -> Worked<usize> {
        let count = self.get(&[name])?.and_then(|(_, numbers, _)| numbers.first().copied()).unwrap_or(0);
        self.put(&[name], vec![count + more], "");
        Ok(count)
    }

    pub(crate) fn note_input(&self, text: &str) -> Worked<()> {
        if !self.work.policy()?.reads_input {
            return Ok(());
        }
        let runs = || text.split_whitespace().take(MOST_MARKS);
        // One place is left out, so that no phrase spans two messages.
        let first = self.count("words", runs().count() + 1)?;
        let forms =
            runs().zip(first..).flat_map(|(run, place)| readings(run).into_iter().map(move |form| (form, place)));
        let mut last = (String::new(), 0);
        for form in forms.take(8 * MOST_MARKS) {
            if form != last {
                let mut places = self.get(&[INPUT, &form.0])?.unwrap_or_default().1;
                places.retain(|place| *place != form.1);
                places.insert(0, form.1);
                places.truncate(PLACES);
                self.put(&[INPUT, &form.0], places, "");
                last = form;
            }
        }
        links(text).iter().take(MOST_MARKS).for_each(|link| self.put(&["link", INPUT, link], Vec::new(), ""));
        Ok(())
    }

    /// Whether the user has said these words, one after another.
    pub(super) fn was_said(&self, value: &str) -> Worked<bool> {
        let words: Vec<_> = value.split(char::is_whitespace).take(PHRASE_WORDS + 1).map(comparable).collect();
        let places =
            words.iter().map(|word| Ok(self.get(&[INPUT, word])?.unwrap_or_default().1)).collect::<Worked<Vec<_>>>()?;
        let is_phrase = |start: &usize| places.iter().zip(*start..).all(|(own, place)| own.contains(&place));
        Ok(words.len() <= PHRASE_WORDS && places.first().is_some_and(|starts| starts.iter().any(is_phrase)))
    }

    /// Whether a source has given this value, or this link.
    pub(super) fn is_marked(&self, source: &str, value: &str, is_link: bool) -> Worked<bool> {
        Ok(self.get(&[if is_link { "link" } else { "value" }, source, &comparable(value)])?.is_some())
    }

    /// Marks what the result of a call vouches for. A field that cannot be evaluated vouches for nothing, and
    /// neither does a value that the call was given.
    pub(super) fn note_vouched<'a>(&self, arena: &'a Bump, tool: &'a Tool<'a>, args: Value<'a>, result: Value<'a>) {
        let mut given = Vec::new();
        args.as_map().into_iter().flat_map(|all| all.iter()).for_each(|(_, own)| keys_and_leaves(own, &mut given));
        let given = percent_decode_str(&given.join(" ")).decode_utf8_lossy().to_lowercase();
        let (mut words, letters) = (HashSet::<_, FixedState>::default(), folded(&given));
        words.extend(given.split_whitespace().flat_map(readings).map(|word| folded(&word)));
        words.extend(given.split(|letter: char| !letter.is_alphanumeric()).map(String::from));
        let is_echo =
            |value: String| if value.len() < SHORTEST_ECHO { words.contains(&value) } else { letters.contains(&value) };
        for vouched in &tool.vouches {
            let (mut eval, mut values) = (Eval::new(arena, tool.slots, None), Vec::new());
            eval.assign(vouched.result_slot, arena.alloc(result));
            eval.evaluate(&vouched.formula.expr).into_iter().for_each(|value| leaves(*value, &mut values));
            let source = field_name(tool.name, vouched.name, vouched.formula.source);
            for value in values
                .iter()
                .take(MOST_MARKS)
                .take_while(|_| eval.budget.scan(given.len()).is_ok())
                .filter(|value| !is_echo(folded(value)))
            {
                self.put(&["value", &source, &comparable(value)], Vec::new(), "");
                whole_link(value)
                    .filter(|link| !given.contains(link))
                    .iter()
                    .for_each(|link| self.put(&["link", &source, link], Vec::new(), ""));
            }
        }
    }

    /// No prune erases it.
    fn taint_key(&self) -> String {
        self.space.key("taint", &[self.root])
    }

    /// It is set when an untrusted call is accepted, since its outcome may never be stored. Until then, the
    /// calls of its `wave` are spared: they were proposed before its result could be seen.
    pub(super) fn taint(&self, wave: Option<String>) -> Worked<()> {
        let old = self.work.records.get::<Option<String>>(&self.taint_key())?;
        let new = if old.as_ref().is_none_or(|old| *old == wave) { wave } else { None };
        if old.as_ref() != Some(&new) {
            self.work.records.put(&self.taint_key(), &new);
        }
        Ok(())
    }

    pub(crate) fn is_tainted(&self, wave: Option<&str>) -> Worked<bool> {
        let spared = self.work.records.get::<Option<String>>(&self.taint_key())?;
        Ok(spared.is_some_and(|spared| spared.is_none() || spared.as_deref() != wave))
    }

    /// Keeps short hashes of a result's words, to tell an approver where a value came from.
    pub(super) fn note_shown(&self, what: &str, result: Value) -> Worked<()> {
        let mut texts = Vec::new();
        leaves(result, &mut texts);
        let text = texts.join(" ");
        let text = text.get(..text.floor_char_boundary(16 * MOST_MARKS)).unwrap_or_default();
        let mut distinct = HashSet::<_, FixedState>::default();
        let runs = text.split_whitespace().filter(|run| distinct.insert(String::from(*run)));
        let hashes = runs.flat_map(readings).chain(links(text)).map(|word| self.hash(&word));
        let number = self.count("results", 1)?;
        let mut sketch: Vec<_> = hashes.collect();
        sketch.sort_unstable();
        sketch.dedup();
        sketch.insert(0, number);
        self.put(&["result", &(number.min(SKETCHES + number % SKETCHES)).to_string()], sketch, what);
        Ok(())
    }

    /// FNV-1a.
    fn hash(&self, word: &str) -> usize {
        let bytes = self.root.bytes().chain(word.bytes().map(|byte| byte.to_ascii_lowercase()));
        bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)) as usize
    }

    /// For each value, the first result that had all its words, or nothing.
    pub(super) fn first_shown(&self, values: &[&str]) -> Worked<Vec<String>> {
        let count = self.get(&["results"])?.and_then(|(_, numbers, _)| numbers.first().copied()).unwrap_or(0);
        let slots =
            (0..count.min(2 * SKETCHES)).filter_map(|slot| self.get(&["result", &slot.to_string()]).transpose());
        let sketches = slots.collect::<Worked<Vec<_>>>()?;
        let first = |value: &&str| {
            let hashes: Vec<_> = value.split_whitespace().take(PHRASE_WORDS).map(|word| self.hash(word)).collect();
            let showing = sketches.iter().filter(|(_, sketch, _)| {
                hashes.iter().all(|hash| sketch.get(1..).unwrap_or_default().binary_search(hash).is_ok())
            });
            showing.min_by_key(|(_, sketch, _)| sketch.first()).map(|(.., what)| what.clone()).unwrap_or_default()
        };
        Ok(values.iter().map(first).collect())
    }
}

/// Notes all that follows from a call's result.
pub(super) fn note_result(marks: &Marks, tool: &Tool, call_id: &str, args: Option<&str>, result: &str) -> Worked<()> {
    let arena = &Bump::new();
    let [args, result] = [args, Some(result)].map(|text| json::lenient(arena, text?).ok());
    let Some(result) = result else { return Ok(()) };
    args.into_iter()
        .filter(|_| !tool.vouches.is_empty())
        .for_each(|args| marks.note_vouched(arena, tool, args, result));
    marks.note_shown(&format!("`{}` (call {})", tool.name, crate::value::text::Brief(call_id.trim())), result)
}
