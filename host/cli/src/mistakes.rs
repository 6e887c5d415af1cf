//! Shows the mistakes in a file, each under its line of source.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use dimgate::Problem;
use serde_json::{Value, json};

use crate::output::{printable, without_password};

/// Minified JSON is one long line, so only this many characters are shown on each side of a mistake.
const MARGIN: usize = 100;

#[derive(Debug)]
pub(crate) struct Mistakes {
    file: PathBuf,
    summary: String,
    problems: Vec<Problem>,
}

impl Mistakes {
    /// Ties the problems of `error`, if it has any, to the file that they are in.
    pub(crate) fn in_file(file: &Path, error: dimgate::Error) -> anyhow::Error {
        match error.problems() {
            [] => error.into(),
            problems => Self { file: file.into(), summary: error.summary().into(), problems: problems.into() }.into(),
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({ "ok": false, "file": self.file.to_string_lossy(), "problems": self.problems })
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        // A pipe cannot be read twice, so its mistakes go without their source.
        let source = self.file.is_file().then(|| dimgate::read_text(&self.file).ok()).flatten().unwrap_or_default();
        let source: Vec<_> = source.trim_start_matches('\u{feff}').lines().collect();
        let mut lines = Vec::new();
        for Problem { message, help, line, column, .. } in &self.problems {
            let place = line.zip(*column);
            let suffix = place.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default();
            lines.push(format!("{}{suffix}: {message}", self.file.display()));
            lines.extend(place.and_then(|(line, column)| excerpt(&source, line, column)).into_iter().flatten());
            lines.extend(help.iter().map(|help| format!("  help: {help}")));
            lines.push(String::new());
        }
        lines
    }
}

/// The line of source, and a line that points at the column.
fn excerpt(source: &[&str], line: usize, column: usize) -> Option<[String; 2]> {
    let text = without_password(source.get(line.checked_sub(1)?)?).replace('\t', " ");
    let skipped = column.saturating_sub(1 + MARGIN);
    let shown: String = text.chars().skip(skipped).take(2 * MARGIN).collect();
    let before: String = shown.chars().take(column.saturating_sub(1 + skipped)).collect();
    let (gutter, indent) = (line.to_string().len(), printable(&before).chars().count());
    Some([format!("  {line} | {shown}"), format!("  {:gutter$} | {:indent$}^", "", "")])
}

impl Display for Mistakes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} has {}", self.file.display(), self.summary)
    }
}

impl std::error::Error for Mistakes {}
