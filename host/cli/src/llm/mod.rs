//! Real models.

mod ollama;
mod progress;

pub(crate) use ollama::Ollama;
