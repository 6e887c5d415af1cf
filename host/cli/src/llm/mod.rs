//! Real models.

mod judge;
mod ollama;
mod progress;

pub(crate) use judge::JudgeOptions;
pub(crate) use ollama::Ollama;
