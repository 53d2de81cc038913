//! How a conversation with tools is put to a model.

use std::fmt;

use rase_tool_call::Tool;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Message, Speaker,
    environment::{Action, ParsedAction},
    episode::{self, Turn},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolForm {
    /// The server's own API carries the tools and their calls.
    Native,
    /// The system message lists the tools, and the model writes each call as a line of text.
    Text,
}

/// A conversation, and the tools that its next reply may call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Chat {
    pub messages: Vec<Message>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
}

impl Chat {
    /// Adds an action and its result. A malformed call is added as text, which any server takes.
    pub fn push_turn(&mut self, Turn { action, result }: &Turn) {
        self.messages.extend(match ParsedAction::of(action, &self.tools) {
            ParsedAction { words, action: Ok(Action::Call(call)) } => [
                Message { tool_calls: vec![call], ..Message::assistant(words) },
                Message::tool(result),
            ],
            _ => [Message::assistant(action), Message::user(result)],
        });
    }

    /// Adds the answer of a worked example, which may be a whole episode. It ends with a turn of the
    /// assistant's, so that the user's next one can follow.
    pub fn push_example(&mut self, answer: &str, form: ToolForm) {
        let alone = || vec![Turn { action: answer.to_owned(), result: "Done.".to_owned() }];
        episode::read(answer).unwrap_or_else(alone).iter().for_each(|turn| self.push_turn(turn));
        // An API refuses a native call that has no result.
        let needs_result =
            |last: &mut Message| last.role == Speaker::Tool && form == ToolForm::Native;
        if self.messages.pop_if(|last| !needs_result(last)).is_none() {
            self.messages.push(Message::assistant("Done."));
        }
    }

    /// The chat as it is sent. Its first message must be the system's.
    pub fn in_form(self, form: ToolForm) -> Self {
        if form == ToolForm::Native {
            return self;
        }
        let mut messages: Vec<Message> = Vec::new();
        for message in self.messages.iter().map(Message::in_text_form) {
            // Some chat templates insist that the user and the assistant alternate.
            match messages.last_mut().filter(|last| last.role == message.role) {
                Some(last) => last.content += &format!("\n\n{}", message.content),
                None => messages.push(message),
            }
        }
        if !self.tools.is_empty() {
            let listing = String::from_iter(self.tools.iter().map(|tool| format!("{tool}\n")));
            messages[0].content += &format!(
                "\n\nYou act by calling these tools:\n{listing}\nReply with one call, on one line. \
                 Its result comes back to you."
            );
        }
        Self { messages, tools: Vec::new() }
    }
}

impl fmt::Display for ToolForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Native => "native",
            Self::Text => "text",
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn turns(form: ToolForm) -> Vec<(Speaker, String)> {
        let tools =
            Vec::from_iter(Tool::from_json(&json!({"name": "ring", "description": "Ring."})));
        let mut chat =
            Chat { messages: vec![Message::system("Act."), Message::user("One.")], tools };
        chat.push_example(
            "Action: ring(1)\nResult: No.\nAction: Now.\n  ring()\nResult: Rung.",
            form,
        );
        chat.messages.push(Message::user("Two."));
        chat.push_turn(&Turn { action: "ring()".to_owned(), result: "Rung.".to_owned() });
        let Chat { messages, tools } = chat.in_form(form);
        assert_eq!(tools.is_empty(), form == ToolForm::Text);
        assert_eq!(messages[0].content.contains("ring() - Ring."), form == ToolForm::Text);
        messages.into_iter().skip(2).map(|message| (message.role, message.content)).collect()
    }

    #[test]
    fn an_episode_is_shown_turn_by_turn_in_either_form() {
        use Speaker::{Assistant as A, Tool as T, User as U};
        let owned = |turns: &[(Speaker, &str)]| {
            Vec::from_iter(turns.iter().map(|&(s, t)| (s, t.to_owned())))
        };
        let native = [
            (A, "ring(1)"),
            (U, "No."),
            (A, "Now."),
            (T, "Rung."),
            (A, "Done."),
            (U, "Two."),
            (A, ""),
            (T, "Rung."),
        ];
        assert_eq!(turns(ToolForm::Native), owned(&native));
        let text = [
            (A, "ring(1)"),
            (U, "No."),
            (A, "Now.\nring()"),
            (U, "Two."),
            (A, "ring()"),
            (U, "Result: Rung."),
        ];
        assert_eq!(turns(ToolForm::Text), owned(&text));
    }
}
