//! Failures. A proposal that is refused is not one: it gets a decision.

use std::fmt::{self, Display};
use std::path::Path;

use crate::protocol::{Code, Decision, Failure, FailureCode, GATE_FAILED, Problem};

/// Something could not be done.
#[derive(Clone, Debug)]
pub struct Error {
    failure: Failure,
    /// The file that the problems are in.
    file: Option<String>,
}

impl Error {
    /// An error with one line that names its cause. A [`Store`](crate::store::Store) makes its own so.
    pub fn new(code: FailureCode, message: impl Into<String>) -> Self {
        Failure::new(code, message).into()
    }

    /// What kind of failure it is.
    pub fn code(&self) -> FailureCode {
        self.failure.code
    }

    /// Its cause in one line, or how many mistakes there are.
    pub fn summary(&self) -> &str {
        &self.failure.message
    }

    /// The mistakes in a policy, a context or a file of scenarios.
    pub fn problems(&self) -> &[Problem] {
        &self.failure.problems
    }

    /// Names the file that the problems are in.
    pub fn in_file(self, path: &Path) -> Self {
        Self { file: Some(path.display().to_string()), ..self }
    }

    /// When the gate itself fails, a proposal is rejected. A caller's mistake stays an error.
    pub fn into_decision(self) -> Result<Decision, Self> {
        let code = match self.code() {
            FailureCode::StoreBusy => Code::StoreBusy,
            FailureCode::StoreUnavailable => Code::StoreUnavailable,
            FailureCode::KernelFault => Code::KernelFault,
            _ => return Err(self),
        };
        Ok(Decision::new(code, self.failure.message, GATE_FAILED.into()))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self { failure, file: None }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.problems().is_empty() {
            return out.write_str(&self.failure.message);
        }
        let file = self.file.as_deref().unwrap_or(if self.code() == FailureCode::InvalidContext {
            "context"
        } else {
            "policy"
        });
        write!(out, "{file} has {}", self.failure.message)?;
        self.problems().iter().try_for_each(|Problem { message, help, line, column, .. }| {
            let place = line.zip(*column).map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default();
            write!(out, "\n{file}{place}: {message}")?;
            help.iter().try_for_each(|help| write!(out, "\n  help: {help}"))
        })
    }
}

impl std::error::Error for Error {}
