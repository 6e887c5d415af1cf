//! The routes that an agent calls.

use serde_json::json;

use super::{Request, Routed, stop};
use crate::decide::check_traced;
use crate::flow::agents;
use crate::protocol::{Caller, Screen, ScreenAction, ScreenResult, Screened, Stage, Trace};
use crate::screen;
use crate::value::{Value, json as data};

impl Request<'_> {
    pub(super) fn screen(&self, stage: &str) -> Routed {
        let Some(text) = self.text("message")?.filter(|text| !text.is_empty()) else {
            return stop(400, "`message` is empty");
        };
        let stage = if stage == "input" { Stage::Input } else { Stage::Output };
        let request = Screen { flow: self.shield.flow.clone(), stage, text: text.into() };
        let Screened { decision, action, redacted, results } = screen::screen(self.work, &request)?;
        let shown = results.iter().map(|ScreenResult { name, action, flagged, confidence, message, failed, millis }| {
            let details = json!({ "flagged": flagged, "confidence": confidence, "failed": failed });
            let message = message.clone().unwrap_or_else(|| if *flagged { "the pattern matches" } else { "" }.into());
            json!({ "guardrail": name, "passed": *action == ScreenAction::Pass, "action": action, "message": message, "details": details, "latency_ms": millis })
        });
        Ok(json!({
            "safe": action != ScreenAction::Block,
            "action": action,
            "reason": decision.reason,
            "redacted": redacted,
            "guardrail_results": shown.collect::<Vec<_>>(),
            "inference_time_ms": results.iter().map(|result| result.millis).max().unwrap_or(0),
        }))
    }

    /// Stateless: nothing is journalled or counted.
    pub(super) fn check(&self) -> Routed {
        let given = &self.shield.flow.caller;
        let roles = self.read("user_role", "a role or a list of roles", |roles| {
            roles.one_or_many().iter().map(|role| role.as_str().map(Into::into)).collect()
        })?;
        let caller = Caller {
            agent: self.text("agent_key")?.unwrap_or(&given.agent).into(),
            roles: roles.unwrap_or_else(|| given.roles.clone()),
            user: self.given("user").map(data::write),
            ..given.clone()
        };
        self.act_for(&caller.agent)?;
        let Some(tool) = self.text("tool_name")? else { return stop(422, "`tool_name` is missing") };
        let suspended = agents::suspension(self.work, &self.work.space(self.tenant()), &caller.agent);
        let args = data::write(self.given("tool_params").unwrap_or(Value::Map(Default::default())));
        let call = Trace { handle: 0, caller, tool: tool.into(), args, confidence: None, now: self.work.now };
        Ok(suspended.unwrap_or_else(|| check_traced(self.arena, self.policy, &call)).as_tool_check())
    }
}
