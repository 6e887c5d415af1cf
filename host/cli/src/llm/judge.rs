//! The model that judges screens, in Ollama or behind any OpenAI-compatible endpoint.

use std::time::Duration;

use anyhow::Result;
use dimgate::protocol::{JUDGE_TIMEOUT, ModelError, ModelFault, ModelReply, ModelRequest};
use dimgate::{Error, GateBuilder, Model};
use serde_json::{Value, json};

use crate::http::Server;

#[derive(clap::Args, Clone)]
pub(crate) struct JudgeOptions {
    /// The model that judges screens with a `prompt`; without one, such a screen blocks
    #[arg(long, value_name = "MODEL", env = "DIMGATE_JUDGE_MODEL")]
    judge_model: Option<String>,
    /// An OpenAI-compatible API, with its key in DIMGATE_JUDGE_API_KEY; by default Ollama at OLLAMA_BASE_URL
    #[arg(long, value_name = "URL", env = "DIMGATE_JUDGE_URL", hide_env_values = true)]
    judge_url: Option<String>,
    /// How long a judgement may take, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = JUDGE_TIMEOUT)]
    judge_timeout: u64,
}

impl JudgeOptions {
    /// Gives a gate the judge, if one is named.
    pub(crate) fn add_to(&self, builder: GateBuilder) -> Result<GateBuilder> {
        let Some(model) = self.judge_model.clone() else { return Ok(builder) };
        let variable =
            |name| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let timeout = Duration::from_millis(self.judge_timeout);
        let api = match &self.judge_url {
            Some(url) => Api::OpenAi(Server::at(url, "--judge-url", timeout)?, variable("DIMGATE_JUDGE_API_KEY")),
            None => Api::Ollama(Server::at(
                variable("OLLAMA_BASE_URL").as_deref().unwrap_or("localhost:11434"),
                "OLLAMA_BASE_URL",
                timeout,
            )?),
        };
        Ok(builder.model(Judge { model, api }))
    }
}

struct Judge {
    model: String,
    api: Api,
}

enum Api {
    /// Its own API can refuse a text that is too long, which the compatible one would cut short unseen.
    Ollama(Server),
    OpenAi(Server, Option<String>),
}

impl Judge {
    fn post(&self, ModelRequest { system, user, schema, .. }: &ModelRequest) -> Result<ModelReply, ureq::Error> {
        let (model, messages) =
            (&self.model, json!([{ "role": "system", "content": system }, { "role": "user", "content": user }]));
        let (mut response, [text, reason]) = match &self.api {
            Api::Ollama(server) => {
                let body = json!({ "model": model, "messages": messages, "format": schema, "stream": false, "truncate": false, "options": { "temperature": 0 } });
                (
                    server.agent.post(format!("{}/api/chat", server.base)).send_json(body)?,
                    ["/message/content", "/done_reason"],
                )
            }
            Api::OpenAi(server, key) => {
                let request = server.agent.post(format!("{}/chat/completions", server.base));
                let request =
                    key.iter().fold(request, |request, key| request.header("Authorization", format!("Bearer {key}")));
                let format = json!({ "type": "json_schema", "json_schema": { "name": "judgement", "schema": schema } });
                let body = json!({ "model": model, "messages": messages, "response_format": format, "temperature": 0 });
                (request.send_json(body)?, ["/choices/0/message/content", "/choices/0/finish_reason"])
            }
        };
        // The body of an error may quote the key, so only its status is kept.
        if response.status() != 200 {
            return Err(ureq::Error::StatusCode(response.status().as_u16()));
        }
        let body: Value = response.body_mut().read_json()?;
        let at = |pointer| body.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        Ok(ModelReply { text: at(text).into(), cut_off: at(reason) == "length", ..ModelReply::default() })
    }
}

impl Model for Judge {
    fn name(&self) -> &str {
        &self.model
    }

    fn reply(&self, request: &ModelRequest) -> Result<ModelReply, Error> {
        Ok(self.post(request).unwrap_or_else(|error| {
            let cause = matches!(error, ureq::Error::Timeout(_)).then_some(ModelFault::Timeout);
            ModelReply {
                error: Some(ModelError { message: error.to_string(), status: None, cause }),
                ..ModelReply::default()
            }
        }))
    }
}
