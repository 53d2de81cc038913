//! Backends that talk to a model server.

pub mod anthropic;
mod chat_completions;
pub mod llamacpp;
pub mod ollama;
pub mod openai;
mod spawned;

use std::time::Duration;

use rase_core::text::printable;

/// What the user said about a server. Each backend has its own defaults.
#[derive(Debug, Clone)]
pub struct Options {
    pub endpoint: Option<String>,
    pub model: Option<String>,
    pub context: Option<u32>,
    pub gpu_layers: Option<u32>,
    pub think: bool,
    pub api_key: Option<String>,
    /// For each request.
    pub deadline: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            endpoint: None,
            model: None,
            context: None,
            gpu_layers: None,
            think: false,
            api_key: None,
            deadline: Duration::from_secs(600),
        }
    }
}

/// Names a server's models, for an error.
fn list_models<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 20;
    let names: Vec<&str> = names.into_iter().collect();
    match names.len() {
        0 => "no models".to_owned(),
        1..=MOST => printable(&names.join(", ")),
        count => format!("{} and {} more", printable(&names[..MOST].join(", ")), count - MOST),
    }
}

/// For a server that leaves out its token counts.
fn estimate_tokens<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    texts.into_iter().map(|text| text.len().div_ceil(4) as u64).sum()
}
