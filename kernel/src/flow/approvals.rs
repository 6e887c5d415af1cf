//! Questions to a person, and their answers.

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use super::evidence::Fingerprints;
use super::secrets::MASK;
use crate::decide::parse_arguments;
use crate::digest;
use crate::protocol::{
    Approval, Choice, Code, FailureCode, GetApproval, JsonText, ListApprovals, Page, Resolution, Resolve, Ruling, Table,
};
use crate::records::journal::{Chain, Header, Kind};
use crate::records::{Space, Work, Worked, decode, failed};
use crate::value::json;
use crate::value::text::Quoted;

pub(crate) const APPROVALS: &str = "approval";
/// Marks those that wait, so that listing them reads no others.
const PENDING: &str = "pending";

/// An approval as it is stored.
#[derive(Deserialize, Serialize)]
pub(crate) struct Asked {
    pub(crate) approval: Approval,
    /// The arguments shown, until they are pruned.
    pub(crate) args: Option<JsonText>,
    /// Digests of the rules that asked.
    pub(super) rules: Vec<String>,
    pub(super) facts: Fingerprints,
    /// Once the facts have been seen to change, changing them back revives nothing.
    pub(super) stale: bool,
}

/// The id is never 32 hexadecimal digits, which LangGraph would take for an interrupt's.
pub(super) fn new_id(work: &Work, space: &Space, call: &str, earlier: Option<&str>) -> String {
    space.id("ap_", digest::short(&[call, work.token, earlier.unwrap_or_default()]).get(..24).unwrap_or_default())
}

impl Asked {
    pub(super) fn get(work: &Work, id: &str) -> Worked<Self> {
        let missing = || failed(FailureCode::NotFound, format!("there is no approval {}", Quoted(id)));
        work.records.get(&Space::key_of(APPROVALS, id))?.map_or_else(missing, Ok)
    }

    fn put(&self, work: &Work) {
        work.records.put(&Space::key_of(APPROVALS, &self.approval.id), self);
    }

    pub(super) fn post(&self, work: &Work) {
        self.put(work);
        work.records.put(&Space::key_of(PENDING, &self.approval.id), &self.approval.id);
    }
}

/// Updates the approval that a call was waiting for, after the call has been decided again.
pub(super) fn follow(work: &Work, id: &str, ruling: &Ruling) -> Worked<()> {
    if ruling.decision.code == Code::StaleContext {
        Asked { stale: true, ..Asked::get(work, id)? }.put(work);
    }
    // A question that no longer needs an answer is withdrawn.
    if ruling.intent.is_some() || ruling.decision.code == Code::TtlExpired {
        withdraw(work, id);
    }
    Ok(())
}

pub(crate) fn get(work: &Work, GetApproval { id }: &GetApproval) -> Worked<Approval> {
    Ok(Asked::get(work, id)?.approval)
}

pub(crate) fn list(work: &Work, ListApprovals { tenant }: &ListApprovals) -> Worked<Page<Approval>> {
    let (marks, next) = work.scan(Table::Records, &Space::prefix(PENDING, tenant.as_deref()), work.cursor)?;
    let keys =
        marks.iter().map(|mark| decode::<String>(&mark.key, &mark.value).map(|id| Space::key_of(APPROVALS, &id)));
    let mut items = Vec::new();
    for row in work.fetch(Table::Records, keys.collect::<Worked<_>>()?)? {
        let Asked { approval, .. } = decode(&row.key, &row.value)?;
        if approval.answer.is_none() && work.now < approval.expires_at {
            items.push(approval);
        }
    }
    Ok(Page { items, next })
}

/// Takes an approval off the list for good.
pub(crate) fn withdraw(work: &Work, id: &str) {
    work.records.delete(&Space::key_of(PENDING, id));
}

pub(crate) fn resolve(work: &Work, Resolve { id, resolution, once }: &Resolve) -> Worked<Approval> {
    let mut asked = Asked::get(work, id)?;
    let (approval, space) = (&asked.approval, work.space(asked.approval.tenant.as_deref()));
    if let Some((first, _)) = &approval.answer {
        return failed(FailureCode::TooLate, format!("{} has already answered this approval", Quoted(&first.by)));
    }
    if work.now >= approval.expires_at || work.records.text(&Space::key_of(PENDING, id)).is_none() {
        return failed(FailureCode::TooLate, "the approval has expired, or is no longer needed");
    }
    if let Some(key) = once.as_ref().map(|once| space.key("answer", &[&approval.dfid, once])) {
        if work.records.text(&key).is_some() {
            return failed(FailureCode::TooLate, "this answer was given to an earlier question");
        }
        work.records.put(&key, id);
    }
    check_authority(approval, resolution)?;
    let resolution = Resolution { args: edited_args(approval, resolution)?, ..resolution.clone() };

    let header = Header {
        kind: Kind::Approval,
        agent: Some(approval.agent.as_str().into()),
        tool: Some(approval.tool.as_str().into()),
        ..Header::default()
    };
    let payload = serde_json::json!({ "approval": id, "callId": approval.call_id, "reasons": approval.reasons, "answer": resolution });
    Chain::open(work, &space, &approval.dfid)?.append(header, payload);
    withdraw(work, id);
    asked.approval.answer = Some((resolution, work.now));
    asked.put(work);
    Ok(asked.approval)
}

pub(super) fn is_same_person(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

fn check_authority(approval: &Approval, Resolution { choice, by, roles, .. }: &Resolution) -> Worked<()> {
    let forbidden = |why: String| failed(FailureCode::Forbidden, why);
    match (&approval.roles, &approval.user) {
        _ if by.trim().is_empty() => failed(FailureCode::BadRequest, "an answer must say who gives it"),
        (Some(allowed), _) if !roles.iter().any(|role| allowed.contains(role)) => forbidden(format!(
            "only the roles [{}] may answer, and {} has [{}]",
            allowed.join(", "),
            Quoted(by),
            roles.join(", ")
        )),
        _ if !approval.second_person || *choice == Choice::Reject => Ok(()),
        (_, None) => {
            forbidden("a second person must approve, but the flow has no user with an `id` to tell them from".into())
        }
        (_, Some(user)) if is_same_person(user, by) => {
            forbidden(format!("somebody other than {} must approve", Quoted(user)))
        }
        _ => Ok(()),
    }
}

/// An edit is stored, so it can keep a secret argument's mask but cannot bring a new secret.
fn edited_args(approval: &Approval, resolution: &Resolution) -> Worked<Option<JsonText>> {
    let (arena, bad) = (Bump::new(), |why: String| failed(FailureCode::BadRequest, why));
    let text = match (resolution.choice, &resolution.args) {
        (Choice::Edit, Some(text)) => text,
        (Choice::Edit, None) => return bad("an edit needs the new arguments".into()),
        (_, Some(_)) => return bad("only an edit takes arguments".into()),
        (_, None) => return Ok(None),
    };
    let args = match parse_arguments(&arena, text) {
        Ok(args) => args,
        Err(flaw) => return bad(format!("the edited arguments are invalid: {}", flaw.message())),
    };
    match approval.secret.iter().find(|name| {
        args.get(name).is_some_and(|value| value.as_str() != Some(MASK) || approval.args.get(name).is_none())
    }) {
        Some(name) => bad(format!("the secret argument {} cannot be edited; leave it as `{MASK}`", Quoted(name))),
        None => Ok(Some(json::write(args))),
    }
}
