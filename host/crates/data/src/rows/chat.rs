//! Reads recorded conversations, in OpenAI's, Anthropic's or ShareGPT's form.

use rase_core::{Chat, Field, Message, Speaker, Tool, ToolCall};
use serde_json::{Value, json};

use super::{
    Row,
    columns::{is_input_name, is_target_name},
    nesting::{column_index, find, parsed, set},
};
use crate::{ParseError, table::Table};

/// The conversations of a table that are sent as real turns.
pub struct Chats {
    /// The column that holds each of them as text, which is how a row is shown and compared.
    pub column: usize,
    /// One for each record. It is `None` where there is only one request and no tool.
    chats: Vec<Option<Chat>>,
}

impl Chats {
    /// Gives each row its conversation, and the scorer its tools.
    pub fn attach(mut self, rows: &mut [Row]) {
        for row in rows {
            row.chat = self.chats[row.number - 1].take();
            let tools = row.chat.iter().filter(|chat| !chat.tools.is_empty());
            let field =
                |chat: &Chat| Field { name: "tools".into(), value: json!(chat.tools).to_string() };
            row.others.extend(tools.map(field));
        }
    }
}

/// Writes the table's conversations as its input, if it has any. Unless it has a target, that is
/// the assistant's last turn.
pub fn read(table: &mut Table) -> Result<Option<Chats>, ParseError> {
    let Some(at) = find(table, |name, value| !is_target_name(name) && turns(value).is_some())
    else {
        return Ok(None);
    };
    let name = table.columns[at].clone();
    let has = |is_named: fn(&str) -> bool| table.columns.iter().any(|name| is_named(name));
    let (takes_target, is_input) =
        (!has(is_target_name), is_input_name(&name) || !has(is_input_name));
    let tools_at = table.columns.iter().position(|name| name == "tools" || name == "functions");
    let target_at = takes_target.then(|| column_index(&mut table.columns, "target"));
    let mut chats = Vec::new();
    for record in &mut table.records {
        let given = parsed(record, at);
        let fault = |fault| ParseError::at(record.line, format!("{fault}. Fix this row"));
        let tools = tools_at.map_or(Some(Vec::new()), |at| tools(&parsed(record, at)));
        let tools =
            tools.ok_or_else(|| fault("a tool's `name` must be ASCII letters, digits or `_-.`"))?;
        let Some(mut messages) = turns(&given).or(given.is_null().then(Vec::new)) else {
            return Err(fault(
                "a turn lacks its role, or has a call whose `arguments` are no JSON object",
            ));
        };
        while takes_target && messages.pop_if(|last| last.role == Speaker::Tool).is_some() {}
        let answer = messages.pop_if(|last| last.role == Speaker::Assistant);
        if let Some((at, answer)) = target_at.zip(answer) {
            set(record, at, target_of(answer).into());
        }
        let is_dialogue = messages.iter().any(|turn| turn.role == Speaker::Assistant);
        if is_input && !given.is_null() {
            set(record, at, as_text(&messages, is_dialogue).into());
        }
        let has_turns = !messages.is_empty() && (is_dialogue || !tools.is_empty());
        chats.push(has_turns.then(|| Chat { messages: with_paired_calls(messages), tools }));
    }
    if takes_target {
        table.notes.push(format!("The target is the assistant's last turn in `{name}`."));
    }
    if !is_input {
        return Ok(None);
    }
    if !is_input_name(&name) {
        table.columns[at] = "input".to_owned();
    }
    tools_at.into_iter().for_each(|at| table.columns[at].clear());
    table.notes.push(match chats.iter().any(Option::is_some) {
        true => format!("The turns of `{name}` are sent as turns, with any tools."),
        false => format!("The turns of `{name}`, with any system turn, are joined as the input."),
    });
    Ok(Some(Chats { column: at, chats }))
}

fn tools(listed: &Value) -> Option<Vec<Tool>> {
    listed.as_array().into_iter().flatten().map(Tool::from_json).collect()
}

/// A turn with calls is scored by them alone, whatever it says beside them.
fn target_of(answer: Message) -> String {
    match answer.tool_calls.is_empty() {
        true => answer.content,
        false => Message { content: String::new(), ..answer }.text_with_calls(),
    }
}

fn as_text(messages: &[Message], is_dialogue: bool) -> String {
    let write = |turn: &Message| match is_dialogue {
        true => format!("{:?}: {}", turn.role, turn.text_with_calls()),
        false => turn.content.clone(),
    };
    Vec::from_iter(messages.iter().map(write)).join("\n\n")
}

/// The messages of a conversation, or `None` if `value` is none.
fn turns(value: &Value) -> Option<Vec<Message>> {
    let (mut messages, mut call_ids) = (Vec::new(), Vec::new());
    for turn in value.as_array().filter(|all| !all.is_empty())? {
        let role = turn["role"].as_str().or(turn["from"].as_str())?;
        let content = turn.get("content").or(turn.get("value"));
        let blocks = |kind: &'static str| {
            content
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .filter(move |it| it["type"] == kind)
        };
        let listed = turn["tool_calls"].as_array().into_iter().flatten();
        let older = turn.get("function_call").filter(|call| call.is_object());
        let calls = Vec::from_iter(listed.chain(older).chain(blocks("tool_use")));
        let text = content.map(text_of).or((!calls.is_empty()).then(String::new))?;
        // Results may be listed in another order than their calls.
        let rank = |id: &Value| call_ids.iter().position(|known| known == id);
        let result = |block: &Value| {
            (rank(&block["tool_use_id"]), Message::tool(text_of(&block["content"])))
        };
        let results = Vec::from_iter(blocks("tool_result").map(result));
        let message = match role {
            "system" | "developer" => Message::system(text),
            "user" | "human" => Message::user(text),
            "assistant" | "gpt" | "model" => {
                let tool_calls =
                    calls.iter().copied().map(ToolCall::from_json).collect::<Option<_>>()?;
                Message { tool_calls, ..Message::assistant(text) }
            }
            "function_call" => {
                let call = ToolCall::from_json(&serde_json::from_str(&text).ok()?)?;
                Message { tool_calls: vec![call], ..Message::assistant("") }
            }
            _ => Message::tool(text),
        };
        let own = (results.is_empty() || !message.content.is_empty())
            .then(|| (rank(&turn["tool_call_id"]), message));
        messages.extend(results.into_iter().chain(own));
        if !calls.is_empty() {
            call_ids = calls.iter().map(|call| call["id"].clone()).collect();
        }
    }
    for results in messages.chunk_by_mut(|(_, a), (_, b)| [a.role, b.role] == [Speaker::Tool; 2]) {
        results.sort_by_key(|(rank, _)| *rank);
    }
    Some(messages.into_iter().map(|(_, message)| message).collect())
}

/// Content is a text, a list of parts, or a tool's JSON.
fn text_of(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts)
            if parts.iter().all(|part| part.get("type").or(part.get("text")).is_some()) =>
        {
            parts.iter().filter_map(|part| part["text"].as_str()).collect()
        }
        other => other.to_string(),
    }
}

/// Turns into plain text the calls and results that do not pair up, which every API would refuse.
fn with_paired_calls(mut messages: Vec<Message>) -> Vec<Message> {
    for turns in messages.chunk_by_mut(|_, next| next.role == Speaker::Tool) {
        if turns[0].tool_calls.len() != turns.len() - 1 || turns[0].role == Speaker::Tool {
            turns.iter_mut().for_each(|turn| *turn = turn.in_text_form());
        }
    }
    messages
}
