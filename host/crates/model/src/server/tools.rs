//! Tools and their calls, in the JSON of each API.

use std::collections::VecDeque;

use rase_core::{Finish, Message, Reply, Request, Speaker, Tool, ToolCall};
use serde_json::{Value, json};

use super::estimate_prompt_tokens;
use crate::{ModelError, response::Response};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    Openai,
    Ollama,
    Anthropic,
}

impl Api {
    /// Adds the request's tools to its `body`, if it has any.
    pub fn offer(self, tools: &[Tool], body: &mut Value) {
        let declare = |tool @ Tool { name, description, parameters }: &Tool| match self {
            Self::Anthropic => {
                json!({ "name": name, "description": description, "input_schema": parameters })
            }
            Self::Openai | Self::Ollama => json!({ "type": "function", "function": tool }),
        };
        if !tools.is_empty() {
            body["tools"] = tools.iter().map(declare).collect();
        }
    }

    /// Writes one JSON message for each of `messages`.
    pub fn messages<'m>(self, messages: impl IntoIterator<Item = &'m Message>) -> Value {
        let (mut unanswered, mut count) = (VecDeque::new(), 0);
        let write = |message: &'m Message| {
            if message.role == Speaker::Tool {
                let (id, name): (String, &str) = unanswered.pop_front().unwrap_or_default();
                return self.result(&id, name, &message.content);
            }
            let mut calls = Vec::new();
            for call in &message.tool_calls {
                // Mistral's servers take only ids of nine letters and digits.
                let id = format!("call{count:05}");
                calls.push(self.call(&id, call));
                unanswered.push_back((id, &call.name));
                count += 1;
            }
            self.turn(message, calls)
        };
        messages.into_iter().map(write).collect()
    }

    fn call(self, id: &str, ToolCall { name, arguments }: &ToolCall) -> Value {
        match self {
            Self::Openai => {
                let function = json!({ "name": name, "arguments": json!(arguments).to_string() });
                json!({ "id": id, "type": "function", "function": function })
            }
            Self::Ollama => json!({ "function": { "name": name, "arguments": arguments } }),
            Self::Anthropic => {
                json!({ "type": "tool_use", "id": id, "name": name, "input": arguments })
            }
        }
    }

    fn turn(self, Message { role, content, .. }: &Message, calls: Vec<Value>) -> Value {
        match self {
            _ if calls.is_empty() => json!({ "role": role, "content": content }),
            Self::Anthropic => {
                let text =
                    (!content.is_empty()).then(|| json!({ "type": "text", "text": content }));
                json!({ "role": role, "content": Vec::from_iter(text.into_iter().chain(calls)) })
            }
            _ => json!({ "role": role, "content": content, "tool_calls": calls }),
        }
    }

    fn result(self, id: &str, name: &str, content: &str) -> Value {
        match self {
            Self::Openai => json!({ "role": "tool", "tool_call_id": id, "content": content }),
            Self::Ollama => json!({ "role": "tool", "tool_name": name, "content": content }),
            Self::Anthropic => {
                let block = json!({ "type": "tool_result", "tool_use_id": id, "content": content });
                json!({ "role": "user", "content": [block] })
            }
        }
    }
}

/// A reply's `content`, and then each of its `calls` in text form on a line of its own.
pub(super) fn with_calls<'c>(content: &str, calls: impl IntoIterator<Item = &'c Value>) -> String {
    let line = |call: &Value| match ToolCall::from_json(call) {
        Some(call) => format!("\n{call}"),
        // The model wrote arguments that are not JSON, and is to be told so.
        None => {
            let [name, arguments] = ["name", "arguments"].map(|key| call["function"][key].as_str());
            format!("\n{}({}", name.unwrap_or_default(), arguments.unwrap_or_default())
        }
    };
    calls.into_iter().map(line).fold(content.to_owned(), |text, line| text + &line)
}

/// Handles the failures that only a request with tools can meet. A call that the server could not
/// parse is the model's mistake, and so is a reply.
pub(super) fn check_response(
    request: &Request,
    response: &Response,
) -> Result<Option<Reply>, ModelError> {
    if request.tools.is_empty() {
        return Ok(None);
    }
    if response.has_unreadable_tool_call() {
        return Ok(Some(Reply {
            prompt_tokens: estimate_prompt_tokens(request),
            reply_tokens: request.max_reply_tokens.into(),
            ..Reply::unpaid("(a tool call that the server could not read)", Finish::Truncated)
        }));
    }
    match response.json::<Value>() {
        Err(error) if response.refuses_tools() => Err(ModelError::Setup(format!(
            "{error}. Start a new run with `--tool-calls text`, which needs no support for tools"
        ))),
        _ => Ok(None),
    }
}
