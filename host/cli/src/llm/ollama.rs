//! Ollama's `/api/chat`. The kernel writes the prompt and reads the reply.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result};
use dimgate::protocol::{MODEL_TIMEOUT, ModelError, ModelFault, ModelReply, ModelRequest, Settings};
use dimgate::{Error, FailureCode, Model};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::progress::while_waiting;
use crate::http::Server;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const OR_MOCK: &str = "or pass --mock to run without a model";

pub(crate) struct Ollama {
    server: Server,
    model: String,
    temperature: f64,
    timeout: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chat {
    message: Message,
    done: bool,
    done_reason: String,
    prompt_eval_count: u32,
    eval_count: u32,
    error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: String,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Box<RawValue>,
}

impl Ollama {
    /// From `llm_defaults`, and from the environment, which wins.
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let seconds = settings.timeout.unwrap_or(MODEL_TIMEOUT as f64 / 1000.0);
        let timeout = Duration::try_from_secs_f64(seconds.min(1e6)).ok().filter(|timeout| !timeout.is_zero());
        let timeout = timeout.context("`llm_defaults.timeout` must be more than 0 seconds")?;
        let server = match variable("OLLAMA_BASE_URL") {
            Some(url) => Server::at(&url, "OLLAMA_BASE_URL", timeout)?,
            None => Server::at(
                settings.base_url.as_deref().unwrap_or("localhost:11434"),
                "`llm_defaults.base_url`",
                timeout,
            )?,
        };
        let model = variable("OLLAMA_MODEL").or(settings.model.clone());
        let model =
            model.with_context(|| format!("no model is named; set `llm_defaults.model` or OLLAMA_MODEL, {OR_MOCK}"))?;
        Ok(Self { server, model: model.trim().into(), temperature: settings.temperature.unwrap_or(0.0), timeout })
    }

    fn body(&self, ModelRequest { system, user, tool, .. }: &ModelRequest) -> Value {
        json!({
            "model": self.model,
            "stream": false,
            "options": { "temperature": self.temperature },
            "messages": [{ "role": "system", "content": system }, { "role": "user", "content": user }],
            "tools": tool.as_ref().map(|tool| [json!({ "type": "function", "function": tool })]),
        })
    }

    fn post(&self, request: &ModelRequest) -> Result<(u16, String), ureq::Error> {
        let mut response =
            self.server.agent.post(format!("{}/api/chat", self.server.base)).send_json(self.body(request))?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    }

    /// A mistake in the set-up, which no other scenario would get past.
    fn unusable(&self, what: &str, advice: &str) -> Error {
        Error::new(FailureCode::BadRequest, format!("{what} at {}; {advice}, {OR_MOCK}", self.server.base))
    }
}

impl Model for Ollama {
    fn name(&self) -> &str {
        &self.model
    }

    fn reply(&self, request: &ModelRequest) -> Result<ModelReply, Error> {
        let answer = while_waiting(&self.model, || {
            std::thread::sleep(FIRST_PAUSE * (1 << request.failures >> 1));
            self.post(request)
        });
        let start = "start it with `ollama serve`, or set OLLAMA_BASE_URL";
        let failed = |message, status, cause| {
            Ok(ModelReply { error: Some(ModelError { message, status, cause }), ..ModelReply::default() })
        };
        let (status, text) = match answer {
            Ok(answer) => answer,
            Err(ureq::Error::Timeout(_)) => {
                let message = format!(
                    "no answer within {} s; raise `llm_defaults.timeout`, {OR_MOCK}",
                    self.timeout.as_secs_f64()
                );
                return failed(message, None, Some(ModelFault::Timeout));
            }
            Err(ureq::Error::Io(error))
                if matches!(
                    error.kind(),
                    ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe
                ) =>
            {
                return failed(error.to_string(), None, Some(ModelFault::Connection));
            }
            Err(error) => return Err(self.unusable(&format!("cannot reach Ollama ({error})"), start)),
        };
        match (status, serde_json::from_str::<Chat>(&text)) {
            (404, Ok(Chat { error: Some(_), .. })) => Err(self.unusable(
                &format!("Ollama has no model `{}`", self.model),
                &format!("run `ollama pull {}`, or set OLLAMA_MODEL", self.model),
            )),
            (_, Ok(Chat { error: Some(message), .. })) => failed(message, Some(status), None),
            (200, Ok(chat)) => Ok(chat.into()),
            (429 | 500.., _) => failed(format!("the server answered {status}"), Some(status), None),
            _ => Err(self.unusable(&format!("what answers {status} is not Ollama's API"), start)),
        }
    }
}

impl From<Chat> for ModelReply {
    fn from(Chat { message, done, done_reason, prompt_eval_count, eval_count, .. }: Chat) -> Self {
        let calls = message
            .tool_calls
            .into_iter()
            .flatten()
            .map(|ToolCall { function }| (function.name, function.arguments.get().into()));
        Self {
            text: message.content,
            calls: calls.collect(),
            cut_off: !done || done_reason == "length",
            tokens: Some(prompt_eval_count.saturating_add(eval_count)),
            ..Self::default()
        }
    }
}
