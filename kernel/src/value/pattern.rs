//! Regular expressions, for `matches` in rules and `pattern` in schemas.

mod translate;

use std::cell::RefCell;
use std::sync::Arc;

use fancy_regex::{CompileError, Error, RegexBuilder};
use regex_automata::meta;

use crate::bounds::{Budget, OutOfSteps};
use translate::translate;

/// The engine does not say how often it backtracked, so a search is tried under each of these limits in
/// turn, and pays for the limit.
const BACKTRACKS: [usize; 3] = [64, 2500, 100_000];

/// Each search may scan the rest of the text, so a text may have 100,000 matches.
const MATCH_STEPS: usize = 100;

const ASCII_BOUNDARIES: [&str; 2] = [r"(?-u:\b)", r"(?-u:\B)"];
/// The backtracking engine has no ASCII mode.
const SPELT_BOUNDARIES: [&str; 2] = [
    "(?:(?<=[[:word:]])(?![[:word:]])|(?<![[:word:]])(?=[[:word:]]))",
    "(?:(?<=[[:word:]])(?=[[:word:]])|(?<![[:word:]])(?![[:word:]]))",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    /// CEL's, which always runs in linear time.
    Re2,
    /// JSON Schema's. zod and pydantic emit look-ahead.
    JavaScript,
}

#[derive(Clone, Debug)]
pub(crate) struct Pattern(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    source: String,
    dialect: Dialect,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Linear(meta::Regex),
    /// One for each of `BACKTRACKS`.
    Backtracking(Vec<fancy_regex::Regex>),
}

/// The patterns of one document. Each is compiled once, since it can take megabytes.
#[derive(Default)]
pub(crate) struct Patterns(RefCell<Vec<Pattern>>);

impl Patterns {
    pub(crate) fn compile(&self, source: &str, dialect: Dialect) -> Result<Pattern, String> {
        let mut known = self.0.borrow_mut();
        if let Some(found) = known.iter().find(|known| known.0.dialect == dialect && known.source() == source) {
            return Ok(found.clone());
        }
        let engine = Engine::new(source, dialect).map_err(|cause| format!("the pattern does not compile: {cause}"))?;
        let pattern = Pattern(Arc::new(Compiled { source: source.into(), dialect, engine }));
        known.push(pattern.clone());
        Ok(pattern)
    }
}

impl Engine {
    fn new(source: &str, dialect: Dialect) -> Result<Self, String> {
        match meta::Regex::new(&translate(source, dialect, ASCII_BOUNDARIES)) {
            Ok(regex) => return Ok(Self::Linear(regex)),
            Err(error) if dialect == Dialect::Re2 || error.syntax_error().is_none() => return Err(cause(&error)),
            Err(_) => {}
        }
        let (mut builder, mut tries) = (RegexBuilder::new(&translate(source, dialect, SPELT_BOUNDARIES)), Vec::new());
        for limit in BACKTRACKS {
            tries.push(builder.backtrack_limit(limit).build().map_err(|error| match &error {
                Error::ParseError(_, cause) => cause.to_string(),
                Error::CompileError(inner) if let CompileError::InnerError(inner) = &**inner => cause(inner),
                _ => error.to_string(),
            })?);
        }
        Ok(Self::Backtracking(tries))
    }
}

/// A syntax error first draws the translated pattern, which its author never wrote.
fn cause(error: &meta::BuildError) -> String {
    let Some(drawn) = error.syntax_error().map(ToString::to_string) else {
        return "it is too large; repeat less, and bound the length apart from it".into();
    };
    drawn.lines().last().unwrap_or_default().trim_start_matches("error: ").into()
}

impl Pattern {
    pub(crate) fn source(&self) -> &str {
        &self.0.source
    }

    /// The byte ranges of the first match, or of `all`. It is for [`Dialect::Re2`].
    pub(crate) fn find_all(
        &self,
        text: &str,
        all: bool,
        budget: &mut Budget,
    ) -> Result<Vec<(usize, usize)>, OutOfSteps> {
        let Engine::Linear(regex) = &self.0.engine else { return Err(OutOfSteps) };
        let matches = regex.find_iter(text).take(if all { usize::MAX } else { 1 });
        matches.map(|found| budget.spend(MATCH_STEPS).map(|()| (found.start(), found.end()))).collect()
    }

    pub(crate) fn is_match(&self, text: &str, budget: &mut Budget) -> Result<bool, OutOfSteps> {
        budget.spend(8 + text.len() / 4)?;
        let tries = match &self.0.engine {
            Engine::Linear(regex) => return Ok(regex.is_match(text)),
            Engine::Backtracking(tries) => tries,
        };
        // Look-around may scan the text from each of its positions, and again after each backtrack.
        budget.scan(text.len().saturating_mul(text.len()))?;
        for (regex, limit) in tries.iter().zip(BACKTRACKS) {
            budget.spend(limit.saturating_mul(1 + text.len() / 64))?;
            if let Ok(matches) = regex.is_match(text) {
                return Ok(matches);
            }
        }
        budget.spend(usize::MAX).map(|()| false)
    }
}
