//! `dimgate approvals`

use std::io;

use anyhow::Result;
use dimgate::protocol::{Choice, Resolution};
use dimgate::{Approval, Gate};

use super::Exit;
use crate::output::{Output, counted, say};
use crate::time;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Show the approvals that wait for an answer, oldest first
    List {
        /// Only this tenant's
        #[arg(long)]
        tenant: Option<String>,
    },
    /// Let a call run as shown
    Approve(Answer),
    /// Let a call run with other arguments
    Edit {
        #[command(flatten)]
        answer: Answer,
        /// The new arguments, whole
        #[arg(long, value_name = "JSON")]
        args: String,
    },
    /// Refuse a call
    Reject {
        #[command(flatten)]
        answer: Answer,
        /// What the model is told
        #[arg(long, value_name = "TEXT")]
        message: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Answer {
    /// The approval's id
    id: String,
    /// Who answers
    #[arg(long, value_name = "NAME")]
    by: String,
    /// A role of theirs; may be repeated
    #[arg(long = "role", value_name = "ROLE")]
    roles: Vec<String>,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
}

impl Action {
    pub(super) fn execute(self, gate: &Gate, out: &mut Output) -> Result<Exit> {
        match self {
            Self::List { tenant } => {
                let approvals = gate.approvals(tenant.as_deref())?;
                out.either(&approvals, |out| {
                    approvals.iter().try_for_each(|approval| describe(out, approval))?;
                    say!(out, "{} waiting", counted(approvals.len(), "approval"))
                })?;
            }
            Self::Approve(answer) => answer.give(gate, out, Choice::Approve, None, None)?,
            Self::Edit { answer, args } => answer.give(gate, out, Choice::Edit, Some(args), None)?,
            Self::Reject { answer, message } => answer.give(gate, out, Choice::Reject, None, message)?,
        }
        Ok(Exit::Good)
    }
}

impl Answer {
    fn give(
        self,
        gate: &Gate,
        out: &mut Output,
        choice: Choice,
        args: Option<String>,
        message: Option<String>,
    ) -> Result<()> {
        let Self { id, by, roles, why } = self;
        let approval = gate.resolve(&id, Resolution { choice, by, roles, why, message, args, tool: None })?;
        let (done, next) = match choice {
            Choice::Approve => ("approved", "runs when it is sent again, if it still passes"),
            Choice::Edit => ("edited", "runs with the new arguments when it is sent again, if they pass"),
            Choice::Reject => ("rejected", "will not run"),
        };
        Ok(out.either(&approval, |out| say!(out, "{done} {id}: the call to {} {next}", approval.tool))?)
    }
}

fn describe(out: &mut Output, approval: &Approval) -> io::Result<()> {
    let Approval { id, tenant, dfid, agent, user, tool, args, reasons, roles, second_person, .. } = approval;
    out.line(id)?;
    out.fields([("call", Some(format!("{tool} {args}")))])?;
    out.fields(reasons.iter().map(|reason| ("why", Some(reason))))?;
    out.fields([("agent", Some(agent)), ("user", user.as_ref()), ("tenant", tenant.as_ref()), ("flow", Some(dfid))])?;
    out.fields([
        ("needs", roles.as_ref().map(|roles| format!("one of the roles [{}]", roles.join(", ")))),
        ("needs", second_person.then(|| "somebody other than the user".into())),
        ("asked", Some(time::format(approval.created_at))),
        ("expires", Some(time::format(approval.expires_at))),
    ])?;
    out.line("")
}
