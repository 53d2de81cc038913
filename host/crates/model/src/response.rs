//! What a server's response means: a reply, a refusal, or a failure that may pass.

use std::time::Duration;

use rase_core::{
    Finish, Reply,
    text::{clip, one_line, printable},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ModelError;

/// How the known servers say that a prompt is too long.
const OVERFLOW_PHRASES: [&str; 11] = [
    "prompt is too long",
    "exceed context limit",
    "request_too_large",
    "exceed_context_size",
    "context_length_exceeded",
    "exceeds the context",
    "maximum context length",
    "maximum model length",
    "than the model's context length",
    "than the context length",
    "exceeds the maximum number of tokens",
];
/// How they say that a content filter stopped one request.
const FILTER_PHRASES: [&str; 9] = [
    "content_filter",
    "content filter",
    "content_policy",
    "content policy",
    "content management policy",
    "invalid_prompt",
    "was flagged",
    "prohibited_content",
    "data_inspection_failed",
];
/// How they say that they do not take a parameter.
const UNSUPPORTED_PHRASES: [&str; 7] = [
    "unsupported",
    "not support",
    "not permitted",
    "not enabled",
    "unknown",
    "unrecognized",
    "deprecated",
];

pub(crate) struct Response {
    /// The server's address, without credentials.
    pub from: String,
    pub key: Option<String>,
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: String,
}

impl Response {
    /// Parses the body of a successful response, or returns the error that the status stands for.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        let Self { from, status, retry_after, body, .. } = self;
        let message = || format!("{from} answered {status}: {}", self.error_message());
        match status {
            200..=299 => serde_json::from_str(body).map_err(|_| {
                ModelError::transient(format!(
                    "{from} sent an unreadable reply: {}",
                    self.error_message()
                ))
            }),
            300..=399 => Err(ModelError::Setup(format!(
                "{from} redirects elsewhere. Give the final address with --endpoint"
            ))),
            401 | 403 => Err(ModelError::Setup(format!(
                "{}. Put this server's key in an environment variable, and name that with --key-env",
                message()
            ))),
            404 => Err(ModelError::Setup(format!("{}. Check --model and --endpoint", message()))),
            429 if body.contains("insufficient_quota") => Err(ModelError::Fatal(message())),
            429 => Err(ModelError::RateLimited { message: message(), retry_after: *retry_after }),
            408 | 502..=599 => {
                Err(ModelError::Transient { message: message(), retry_after: *retry_after })
            }
            500 => Err(ModelError::Doubtful(message())),
            400 | 413 | 422 | 451 => Err(ModelError::Rejected(message())),
            _ => Err(ModelError::Fatal(message())),
        }
    }

    /// The error for a successful status whose body says that the server failed.
    pub fn failed_midway(&self) -> ModelError {
        ModelError::Aborted(format!("{} failed in a reply: {}", self.from, self.error_message()))
    }

    /// The reply that stands for this response, if it turned down this one prompt.
    pub fn unanswered(&self) -> Option<Reply> {
        if matches!(self.status, 400 | 413 | 422 | 500) && self.mentions_any(&OVERFLOW_PHRASES) {
            return Some(Reply::overflow());
        }
        let is_filtered =
            matches!(self.status, 400 | 403 | 422 | 451) && self.mentions_any(&FILTER_PHRASES);
        is_filtered.then(|| {
            tracing::warn!("{} refused a prompt: {}", self.from, self.error_message());
            Reply::unpaid("", Finish::Refused)
        })
    }

    /// Whether llama-server had no room for this request beside the others that it was serving.
    pub fn is_crowded_out(&self) -> bool {
        self.status == 500 && self.mentions_any(&["context size has been exceeded"])
    }

    /// Whether the server found the request bad, and named one of these `words` in saying so.
    pub fn objects_to(&self, words: &[&str]) -> bool {
        matches!(self.status, 400 | 422) && self.mentions_any(words)
    }

    /// Whether the server refused a request for holding `parameter`.
    pub fn refuses(&self, parameter: &str) -> bool {
        self.objects_to(&[parameter]) && self.mentions_any(&UNSUPPORTED_PHRASES)
    }

    /// Whether the server refused the reply's schema. The match is loose, because servers word this
    /// in many ways and the prompt asks for the same format anyway.
    pub fn refuses_schema(&self) -> bool {
        self.objects_to(&["schema", "format", "output_config"])
    }

    /// Whether the server does not take a request's tools, or its earlier tool calls.
    pub fn refuses_tools(&self) -> bool {
        let needs_template = self.status == 500 && self.mentions_any(&["requires --jinja"]);
        self.objects_to(&["tool", "function"]) || needs_template
    }

    /// Whether Ollama, llama-server or Groq failed to parse the call that its model wrote.
    pub fn has_unreadable_tool_call(&self) -> bool {
        const PHRASES: [&str; 4] = [
            "error parsing tool call",
            "failed to parse tool call",
            "failed to parse input at",
            "tool_use_failed",
        ];
        matches!(self.status, 400 | 500) && self.mentions_any(&PHRASES)
    }

    /// Whether the model has no system role. llama-server gives a template's objection as a 500.
    pub fn refuses_system_role(&self) -> bool {
        const PHRASES: [&str; 5] = [
            "system role not supported",
            "does not support 'system'",
            "developer instruction is not enabled",
            "roles must alternate",
            "only user and assistant roles",
        ];
        matches!(self.status, 400 | 422 | 500) && self.mentions_any(&PHRASES)
    }

    fn mentions_any(&self, phrases: &[&str]) -> bool {
        let body = self.body.to_lowercase();
        phrases.iter().any(|phrase| body.contains(phrase))
    }

    fn error_message(&self) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let pointers =
            ["/error/message", "/choices/0/error/message", "/error", "/message", "/detail"];
        let text = pointers.iter().find_map(|pointer| json.pointer(pointer)?.as_str());
        let text = text.unwrap_or(&self.body);
        let text = self.key.as_ref().map_or(text.to_owned(), |key| text.replace(key, "[key]"));
        printable(one_line(&clip(&text, 300)).trim_end_matches('.'))
    }
}
