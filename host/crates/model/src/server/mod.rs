//! Backends that talk to a model server.

pub mod anthropic;
mod chat_completions;
mod learnt;
mod listing;
pub mod llamacpp;
pub mod ollama;
pub mod openai;
mod prompt_cache;
mod spawned;
mod tools;

use std::time::Duration;

use rase_core::{Finish, Reply, Request, text::printable};
use serde_json::Value;

use crate::{AllowedEndpoints, DEFAULT_CONTEXT};

/// The user's settings for a server. Each backend has its own defaults.
#[derive(Debug, Clone)]
pub struct Options {
    pub endpoint: Option<String>,
    pub model: Option<String>,
    pub context: Option<u32>,
    pub gpu_layers: Option<u32>,
    pub think: bool,
    /// Whether a server on this machine must not pass prompts on to another.
    pub offline: bool,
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
            offline: false,
            api_key: None,
            deadline: Duration::from_secs(600),
            allowed: AllowedEndpoints::default(),
        }
    }
}

impl Options {
    /// The context that the user asked for, up to what is `served`, or else all of that.
    fn context_within(&self, served: Option<u32>) -> u32 {
        self.context.into_iter().chain(served).min().unwrap_or(DEFAULT_CONTEXT)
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

/// A count of tokens that a server reported. Some give a float, and some 0 or -1 for unknown.
fn reported(count: &Value) -> Option<u64> {
    count.as_u64().or_else(|| count.as_f64().map(|count| count as u64)).filter(|&count| count > 0)
}

/// Estimates tokens at four bytes each, for a server that reports no counts.
fn estimate_tokens<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    texts.into_iter().map(|text| text.len().div_ceil(4) as u64).sum()
}

fn estimate_prompt_tokens(request: &Request) -> u64 {
    estimate_tokens(request.messages.iter().map(|message| message.content.as_str()))
}

/// The name of the model in a reply's `model`.
fn served_name(name: &Value) -> Option<String> {
    name.as_str().filter(|name| !name.is_empty()).map(str::to_owned)
}

/// A reply whose whole cap went on thinking that the server does not show.
fn spent_on_thinking(request: &Request) -> Reply {
    Reply {
        prompt_tokens: estimate_prompt_tokens(request),
        reply_tokens: request.max_reply_tokens.into(),
        ..Reply::unpaid("", Finish::Truncated)
    }
}
