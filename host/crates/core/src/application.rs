//! What the user's own application replies. `docs/applications.md` describes the protocol.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Finish, Judgement, Reply, Verdict, text::clip};

/// The id of the task that stands for an application's own metric.
pub const METRIC_ID: &str = "metric";
const MAX_ERROR_LEN: usize = 3000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApplicationReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    /// Why there is no output. Beside an output, it says why there is no score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A string is taken as it is, and any other value as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl ApplicationReply {
    /// The form in which the journal keeps it, as the reply to a call.
    pub fn to_recorded(&self) -> Reply {
        let text = serde_json::to_string(self).expect("a reply is plain data");
        Reply { prompt_tokens: self.tokens.unwrap_or(0), ..Reply::unpaid(text, Finish::Complete) }
    }

    pub fn from_recorded(reply: &Reply) -> Self {
        serde_json::from_str(&reply.text).unwrap_or_default()
    }

    /// The output as an answer, with the trace as its reasoning.
    pub fn answer(&self) -> Reply {
        let (text, finish) = match (&self.output, &self.error) {
            (None, Some(error)) => (clip(error, MAX_ERROR_LEN), Finish::Failed),
            (output, _) => (output.as_ref().map(as_text).unwrap_or_default(), Finish::Complete),
        };
        Reply {
            reasoning: self.trace.as_ref().map(as_text).unwrap_or_default(),
            prompt_tokens: self.tokens.unwrap_or(0),
            ..Reply::unpaid(text, finish)
        }
    }

    /// The metric's judgement of a row whose target, which may be empty, is `target`.
    pub fn judgement(&self, target: &str) -> Judgement {
        let verdict = match (&self.error, self.score) {
            (Some(error), _) => Err(clip(error, MAX_ERROR_LEN)),
            (None, None) => Err("the reply has no `score`. Add one, or give --scorer".to_owned()),
            (None, Some(score)) => Verdict::of_metric(score, self.feedback.as_deref(), target)
                .map_err(|fault| fault.to_string()),
        };
        verdict.map_or_else(Judgement::Broken, Judgement::Verdict)
    }
}
