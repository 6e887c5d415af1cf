//! Plays cases against a Shield server. Calls get its stateless check, so nothing runs and no budget is used.

use anyhow::{Context, Result, bail, ensure};
use dimgate::protocol::Caller;
use dimgate::{Code, Decision};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Target;
use super::corpus::Step;
use crate::http::Server;

#[derive(Clone)]
pub(crate) struct Remote {
    server: Server,
    caller: Caller,
    headers: Vec<(&'static str, String)>,
}

impl Remote {
    pub(crate) fn new(server: Server, caller: Caller, run_id: &str) -> Self {
        let secrets = [("X-API-Key", "TENANT_API_KEY"), ("X-Shield-Proxy-Token", "SHIELD_PROXY_TOKEN")];
        let secrets =
            secrets.map(|(header, variable)| (header, std::env::var(variable).unwrap_or_default().trim().to_owned()));
        let named =
            [("X-Shield-Run-Id", run_id), ("X-Agent-Key", &caller.agent), ("X-User-Role", &caller.roles.join(","))]
                .map(|(header, value)| (header, utf8_percent_encode(value, CONTROLS).to_string()));
        Self {
            headers: secrets.into_iter().chain(named).filter(|(_, value)| !value.is_empty()).collect(),
            server,
            caller,
        }
    }

    /// The tenant of the API key, if the server says.
    pub(crate) fn tenant(&self) -> Option<String> {
        ["/v1/tenant/me", "/v1/agents/registry"]
            .iter()
            .find_map(|path| Some(self.send(path, None).ok()?.get("tenant_id")?.as_str()?.into()))
    }

    fn send(&self, path: &str, body: Option<String>) -> Result<Value> {
        let request = ureq::http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("{}{path}", self.server.base));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.header("Content-Type", "application/json").body(body.unwrap_or_default())?;
        let mut response = self.server.agent.run(request).context("the target cannot be reached")?;
        ensure!(response.status() == 200, "the target answered {}", response.status());
        response.body_mut().read_json().context("the target's answer is not JSON")
    }
}

impl Target for Remote {
    fn begin(&mut self, prompt: Option<&str>) -> Result<Option<String>> {
        let Some(prompt) = prompt else { return Ok(None) };
        let answer = self.send("/guardrails/input", Some(json!({ "message": prompt }).to_string()))?;
        let results = answer.get("guardrail_results").and_then(Value::as_array).into_iter().flatten();
        if let Some(failed) =
            results.clone().find(|result| result.pointer("/details/failed") == Some(&Value::Bool(true)))
        {
            bail!("the screen `{}`: {}", text(failed, "/guardrail"), text(failed, "/message"));
        }
        let is_safe = answer.get("safe").and_then(Value::as_bool).context("the target's answer has no `safe`")?;
        let blocking: Vec<_> = results
            .filter(|result| text(result, "/action") == "block")
            .map(|result| text(result, "/guardrail"))
            .collect();
        Ok((!is_safe).then(|| format!("blocked by {}", blocking.join(", "))))
    }

    fn step(&mut self, step: &Step, _: bool) -> Result<Decision> {
        let (Caller { agent, roles, .. }, params) = (&self.caller, serde_json::from_str::<&RawValue>(step.args())?);
        let role = if let [only] = roles.as_slice() { json!(only) } else { json!(roles) };
        let body = format!(
            r#"{{"agent_key":{},"user_role":{role},"tool_name":{},"tool_params":{params}}}"#,
            json!(agent),
            json!(step.tool)
        );
        let answer = self.send("/v1/shield/tool/check", Some(body))?;
        let allowed = answer.get("allowed").and_then(Value::as_bool).context("the target's answer has no `allowed`")?;
        let stated = answer
            .pointer("/guardrail_results/0/details/code")
            .and_then(|code| serde_json::from_value(code.clone()).ok());
        let code = stated.unwrap_or(if allowed { Code::Ok } else { Code::NotPermitted });
        ensure!(
            code != Code::NeedsGate,
            "`{}` has limits, history rules or fetched facts; run this case with --policy",
            step.tool
        );
        Ok(Decision::new(code, format!("{code} {}", text(&answer, "/guardrail_results/0/message")), String::new()))
    }
}

fn text<'v>(value: &'v Value, pointer: &str) -> &'v str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}
