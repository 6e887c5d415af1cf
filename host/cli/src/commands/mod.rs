//! One module for each command.

mod check;
mod decide;
mod run;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a policy's scenarios, and print each verdict and why
    Run(run::Run),
    /// Find the mistakes in a policy, and the rules that no scenario exercises
    Check(check::Check),
    /// Read a JSON proposal from each input line, and write a decision for each
    Decide(decide::Decide),
}

impl Command {
    pub(crate) fn execute(self, out: &mut Output) -> anyhow::Result<Exit> {
        match self {
            Self::Run(command) => command.execute(out),
            Self::Check(command) => command.execute(out),
            Self::Decide(command) => command.execute(out),
        }
    }
}

/// The exit status.
#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Good = 0,
    CheckFailed = 1,
    BadInput = 2,
    /// What a shell reports for SIGPIPE. The work was cut short, so it must not pass for good.
    ClosedPipe = 141,
}

impl Exit {
    fn of_check(passed: bool) -> Self {
        if passed { Self::Good } else { Self::CheckFailed }
    }
}
