//! `/v1/tenant/me/policies/custom`. A custom policy is one of the policy's screens.

use serde_json::json;

use super::{Request, Routed, list, member, no_route, object, set, stop};
use crate::digest;
use crate::policy::{Screen, ScreenTest};
use crate::protocol::{Json, Stage};
use crate::registry;
use crate::value::pattern::{Dialect, Patterns};
use crate::value::text::{Plain, Quoted};
use crate::value::{Value, json as data, time};

#[rustfmt::skip]
const FIELDS: [&str; 9] = [
    "name", "description", "prompt", "pattern", "action", "stage", "enabled", "confidence_threshold", "priority",
];
/// The characters that each text may have.
const LENGTHS: [(&str, usize, usize); 4] =
    [("name", 1, 100), ("description", 1, 500), ("prompt", 20, 2000), ("pattern", 1, 2000)];
/// Each one that has a prompt costs a call of the judge for every text.
const SCREENS_IN_STAGE: usize = 10;

impl<'r> Request<'r> {
    pub(super) fn screens(&self, method: &str, rest: &[&str], query: &str) -> Routed {
        let (all, tenant) = (&self.policy.screens, self.tenant());
        let known = |id: &str| {
            all.iter()
                .find(|screen| screen.id == id)
                .map_or_else(|| stop(404, format!("there is no policy {}", Quoted(id))), Ok)
        };
        if self.is_confined() && method != "GET" && (method, rest) != ("POST", &["validate"]) {
            return stop(403, "custom policies hold for all agents, and the key is bound to one");
        }
        match (method, rest) {
            ("GET", []) => {
                let only_enabled = query.split('&').any(|pair| {
                    matches!(pair, "enabled_only" | "enabled_only=true" | "enabled_only=True" | "enabled_only=1")
                });
                let shown: Vec<_> = all.iter().filter(|screen| screen.enabled || !only_enabled).map(entry).collect();
                let enabled = all.iter().filter(|screen| screen.enabled).count();
                let stats = json!({ "total": all.len(), "enabled": enabled, "disabled": all.len() - enabled, "max_per_stage": SCREENS_IN_STAGE });
                Ok(json!({ "tenant_id": tenant, "policies": shown, "stats": stats }))
            }
            ("POST", ["validate"]) => {
                Ok(json!({ "tenant_id": tenant, "prompt": self.text("prompt")?, "validation": self.validation()? }))
            }
            ("POST", []) => {
                let id = digest::short(&[self.work.token, &self.policy.digest]);
                Ok(
                    json!({ "status": "created", "policy": self.edit(&id, None, self.fields()?)?, "validation": self.validation()? }),
                )
            }
            ("GET", [id]) => Ok(json!({ "tenant_id": tenant, "policy": entry(known(id)?) })),
            ("PUT", [id]) => {
                Ok(json!({ "status": "updated", "policy": self.edit(id, Some(known(id)?), self.fields()?)? }))
            }
            ("POST", [id, switch @ ("enable" | "disable")]) => {
                self.edit(id, Some(known(id)?), vec![("enabled", (*switch == "enable").into())])?;
                Ok(json!({ "status": format!("{switch}d"), "policy_id": id }))
            }
            ("DELETE", [id]) => {
                let (stated, mut document) = (data::owned(known(id)?.stated), self.document());
                list(&mut document, "screens", |screens| screens.retain(|screen| *screen != stated));
                self.push(&document, None)?;
                Ok(json!({ "status": "deleted", "policy_id": id }))
            }
            _ => no_route(),
        }
    }

    fn fields(&self) -> Routed<Vec<(&'static str, Json)>> {
        self.only(&FIELDS)?;
        for (key, least, most) in LENGTHS {
            let fits = |text: &&str| (least..=most).contains(&text.trim().chars().count());
            self.read(key, &format!("text of {least} to {most} characters"), |text| text.as_str().filter(fits))?;
        }
        Ok(FIELDS.into_iter().filter_map(|key| Some((key, data::owned(self.given(key)?)))).collect())
    }

    /// The policy's own compiler checks the result.
    fn edit(&self, id: &str, old: Option<&Screen>, fields: Vec<(&str, Json)>) -> Routed {
        let was = old.map(|old| data::owned(old.stated));
        let (now, by) = (json!(Plain(time::from_millis(self.work.now)).to_string()), json!(self.shield.by));
        let mut screen =
            was.clone().unwrap_or_else(|| json!({ "about": { "version": 0, "created_at": now, "created_by": by } }));
        fields.into_iter().chain([("id", id.into())]).for_each(|(key, value)| set(&mut screen, key, value));
        member(&mut screen, "about", |about| {
            member(about, "version", |version| *version = (version.as_u64().unwrap_or(1) + 1).into());
            [("updated_at", now), ("updated_by", by)].into_iter().for_each(|(key, value)| set(about, key, value));
        });
        let stage =
            if screen.get("stage").and_then(Json::as_str) == Some("output") { Stage::Output } else { Stage::Input };
        let others = self.policy.screens.iter().filter(|other| other.stage == stage).count();
        if others >= SCREENS_IN_STAGE && old.is_none_or(|old| old.stage != stage) {
            return stop(
                400,
                format!("a stage can have {SCREENS_IN_STAGE} policies, disabled ones included; delete one first"),
            );
        }
        let mut document = self.document();
        list(&mut document, "screens", |screens| match screens.iter_mut().find(|own| Some(&**own) == was.as_ref()) {
            Some(own) => *own = screen,
            None => screens.push(screen),
        });
        self.push(&document, None)?;
        let (now, _) = registry::current(self.work, self.tenant())?;
        Ok(json!(now.policy().screens.iter().find(|screen| screen.id == id).map(entry)))
    }

    /// It asks no model.
    fn validation(&self) -> Routed {
        let (mut issues, mut suggestions) = (Vec::<String>::new(), Vec::new());
        if let Some(pattern) = self.text("pattern")? {
            issues.extend(Patterns::default().compile(pattern, Dialect::Re2).err());
            return Ok(json!({ "valid": issues.is_empty(), "issues": issues, "suggestions": suggestions }));
        }
        let prompt = self.text("prompt")?.unwrap_or_default().trim();
        match prompt.chars().count() {
            0 => issues.push("the prompt is blank".into()),
            1..20 => issues.push("the prompt has fewer than 20 characters, which is too few to create a policy".into()),
            2001.. => return stop(422, "`prompt` must be text of up to 2000 characters"),
            _ => {}
        }
        if ["exact match", "regex", "case sensitive"].iter().any(|words| prompt.to_ascii_lowercase().contains(words)) {
            suggestions.push("a model does not match text exactly; give a `pattern` in place of the prompt");
        }
        Ok(json!({ "valid": !prompt.is_empty(), "issues": issues, "suggestions": suggestions }))
    }
}

fn entry(screen: &Screen) -> Json {
    let (prompt, pattern) = match &screen.test {
        ScreenTest::Prompt(prompt) => (Some(*prompt), None),
        ScreenTest::Pattern(pattern) => (None, Some(pattern.source())),
    };
    let mut entry = json!({
        "policy_id": screen.id,
        "name": screen.name,
        "description": screen.stated.get("description").and_then(Value::as_str).unwrap_or_default(),
        "prompt": prompt,
        "pattern": pattern,
        "action": screen.action,
        "stage": screen.stage,
        "enabled": screen.enabled,
        "confidence_threshold": screen.threshold,
        "priority": screen.priority as u32,
        "version": 1,
    });
    let about = screen.stated.get("about").and_then(Value::as_map).unwrap_or_default();
    object(&mut entry, |entry| entry.extend(about.iter().map(|(key, value)| (key.into(), data::owned(value)))));
    entry
}
