//! One module for each command.

mod agent;
mod approvals;
mod audit;
mod check;
mod dead_letters;
mod decide;
mod diff;
mod facts;
mod init;
mod keys;
mod redteam;
mod registry;
mod report;
mod run;
mod serve;

use crate::output::Output;
use crate::store::StoreOption;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write a starter policy with scenarios, from nothing or from tool definitions
    Init(init::Init),
    /// Run a policy's scenarios, and print each verdict and why
    Run(run::Run),
    /// Find the mistakes in a policy, and the rules that no scenario makes both pass and fail
    Check(check::Check),
    /// Read a JSON proposal from each input line, and write a decision for each
    Decide(decide::Decide),
    /// Show what a change of policy widens and narrows; exit 1 if it widens anything
    Diff(diff::Diff),
    /// Score a policy or a server on a corpus of attacks and ordinary requests
    Redteam(redteam::Redteam),
    /// Keep the policy in the store
    Registry(OnStore<registry::Action>),
    /// List and answer the calls that wait for a person
    Approvals(OnStore<approvals::Action>),
    /// Stop an agent, or let it go on
    Agent(OnStore<agent::Action>),
    /// Check, export, replay and prune the journal
    Audit(OnStore<audit::Action>),
    /// Write the HTML audit report of a run, or of real flows
    Report(report::Report),
    /// List and settle the writes that failed, or whose outcome is unknown
    DeadLetters(OnStore<dead_letters::Action>),
    /// Keep records of the Context Store in the store
    Facts(OnStore<facts::Action>),
    /// Serve the HTTP API and the approvals page
    Serve(serve::Serve),
    /// Make, list and revoke the server's API keys
    Keys(OnStore<keys::Action>),
}

/// An operator's command: one action on a store that exists.
#[derive(clap::Args)]
pub(crate) struct OnStore<Action: clap::Subcommand> {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreOption,
}

impl Command {
    pub(crate) fn execute(self, out: &mut Output) -> anyhow::Result<Exit> {
        match self {
            Self::Init(command) => command.execute(out),
            Self::Run(command) => command.execute(out),
            Self::Check(command) => command.execute(out),
            Self::Decide(command) => command.execute(out),
            Self::Diff(command) => command.execute(out),
            Self::Redteam(command) => command.execute(out),
            Self::Registry(OnStore { action, store }) => action.execute(&store, out),
            Self::Report(command) => command.execute(out),
            Self::Approvals(OnStore { action, store }) => action.execute(&store.existing()?.open()?, out),
            Self::Agent(OnStore { action, store }) => action.execute(&store.existing()?.open()?, out),
            Self::Audit(OnStore { action, store }) => action.execute(&store.existing()?.open()?, out),
            Self::DeadLetters(OnStore { action, store }) => action.execute(&store.existing()?.open()?, out),
            Self::Facts(OnStore { action, store }) => action.execute(store.existing()?, out),
            Self::Serve(command) => command.execute(out),
            Self::Keys(OnStore { action, store }) => action.execute(&store, out),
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
