//! What a tool asks of a call.

use super::bounds::{BySubject, durations, implies, is_same};
use super::{Diff, narrower_if, schemas};
use crate::policy::{Effect, Rule, RuleKind, Tool};
use crate::protocol::Direction::{Narrower, Neutral, Wider};
use crate::value::json;
use crate::value::text::Quoted;

impl<'a> Diff<'_, 'a> {
    /// A tool that is new shows as a grant.
    pub(super) fn tools(&mut self) {
        let (old, new) = (self.old, self.new);
        // A rule can ask for taint as well as against it.
        let reads_taint = json::write(self.documents().1).contains("flow.tainted");
        for (name, stated) in self.documents().get("tools").changes() {
            let Some((was, now)) = old.tool(name).zip(new.tool(name)) else { continue };
            for (key, pair) in stated.changes() {
                let direction = match key {
                    "roles" | "rules" | "unattended_if" => continue,
                    "description" => Neutral,
                    "effect" => narrower_if(now.effect >= was.effect),
                    "args" => narrower_if(schemas::is_narrower(pair)),
                    // A new name can only reject, for a fact that is missing.
                    "let" => narrower_if(pair.changes().all(|(_, name)| name.is_added())),
                    "approval" => narrower_if(asks_no_less(was, now)),
                    "key" | "breaker" | "vouches" => narrower_if(pair.is_added()),
                    "ttl" => narrower_if(
                        durations(pair).shrinks() || (pair.is_added() && now.ttl <= Some(was.approval.expires)),
                    ),
                    "sources" => narrower_if(
                        pair.changes().all(|(_, own)| own.is_added() || own.shrinks() || own.get("links").shrinks()),
                    ),
                    "result" => narrower_if(now.is_untrusted && !reads_taint),
                    "idempotent" => narrower_if(!now.idempotent),
                    "secret" => narrower_if(pair.is_added() || pair.grows()),
                    _ => Wider,
                };
                self.note_change(direction, &["tools", name, key], pair);
            }
            self.rules(was, now);
        }
    }

    fn rules(&mut self, was: &Tool, now: &Tool) {
        let path = ["tools", now.name, "rules"];
        let (old_rules, new_rules) = (BySubject::of(&was.rules), BySubject::of(&now.rules));
        for old in was.rules.iter().filter(|old| !new_rules.like(old).any(|new| implies(new, old))) {
            self.note(Wider, &path, format!("removed or loosened: {}", in_words(old)));
        }
        for new in now.rules.iter().filter(|new| !old_rules.like(new).any(|old| is_same(old, new))) {
            let replaces = was.effect == Effect::Destructive && new.kind == RuleKind::UnattendedIf;
            let direction = if replaces && !was.rules.iter().any(|old| implies(new, old)) { Wider } else { Narrower };
            self.note(direction, &path, format!("added: {}", in_words(new)));
        }
    }
}

fn asks_no_less(was: &Tool, now: &Tool) -> bool {
    let (old, new) = (&was.approval, &now.approval);
    let has_no_more_roles = old
        .roles
        .as_ref()
        .is_none_or(|old| new.roles.as_ref().is_some_and(|new| new.iter().all(|role| old.contains(role))));
    !was.may_ask() || (has_no_more_roles && new.expires <= old.expires && new.second_person >= old.second_person)
}

fn in_words(rule: &Rule) -> String {
    match (rule.kind, rule.formula.source.trim()) {
        (RuleKind::UnattendedIf, "false") => "every call waits for a person".into(),
        (RuleKind::UnattendedIf, test) => format!("unattended_if {}", Quoted(test)),
        (RuleKind::Require, test) => format!("require {}", Quoted(test)),
        (RuleKind::RejectIf, test) => format!("reject_if {}", Quoted(test)),
        (RuleKind::EscalateIf, test) => format!("escalate_if {}", Quoted(test)),
    }
}
