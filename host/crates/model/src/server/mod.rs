//! Backends that talk to a model server.

pub mod anthropic;
mod chat_completions;
pub mod llamacpp;
pub mod ollama;
pub mod openai;
mod spawned;

use std::time::Duration;

use rase_core::text::printable;

use crate::AllowedEndpoints;

/// The user's settings for a server. Each backend has its own defaults.
#[derive(Debug, Clone)]
pub struct Options {
    pub endpoint: Option<String>,
    pub model: Option<String>,
    pub context: Option<u32>,
    pub gpu_layers: Option<u32>,
    pub think: bool,
    pub api_key: Option<String>,
    /// The timeout per request.
    pub deadline: Duration,
    pub allowed: AllowedEndpoints,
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
            allowed: AllowedEndpoints::default(),
        }
    }
}

/// Lists a server's models, for an error message.
fn list_models<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const MAX: usize = 20;
    let names: Vec<&str> = names.into_iter().collect();
    match names.len() {
        0 => "no models".to_owned(),
        1..=MAX => printable(&names.join(", ")),
        count => format!("{} and {} more", printable(&names[..MAX].join(", ")), count - MAX),
    }
}

/// Estimates tokens at four bytes each, for a server that reports no counts.
fn estimate_tokens<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    texts.into_iter().map(|text| text.len().div_ceil(4) as u64).sum()
}
